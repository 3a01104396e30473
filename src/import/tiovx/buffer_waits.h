// In a pipeline, a node also waits for a free output buffer: for one of its readers to finish an
// earlier frame. Without that edge, a node held back by a slow reader would seem to start late for
// no reason.
#pragma once

#include <span>
#include <vector>

#include "import/tiovx/dependencies.h"

namespace weft::tiovx {

/// Finds the nodes that ran out of buffers, and how many they have. With N buffers, each run of
/// such a node depends on its readers' runs N frames earlier, whether or not it had to wait for
/// them. The frames must be in order.
std::vector<TaskDep> infer_buffer_waits(std::span<const GraphRun> frames,
                                        const Precedence& precedence);

}  // namespace weft::tiovx
