// In a pipeline, a node also waits for a free output buffer: for one of its readers to finish an
// earlier frame. Without that edge, a node held back by a slow reader would seem to start late for
// no reason.
#pragma once

#include <span>
#include <vector>

#include "import/tiovx/dependencies.h"

namespace weft::tiovx {

/// Ties a run that was otherwise ready to the reader's run whose end it follows at once, provided
/// that the node never got further ahead of that reader. The frames must be in order.
std::vector<TaskDep> infer_buffer_waits(std::span<const GraphRun> frames,
                                        const Precedence& precedence);

}  // namespace weft::tiovx
