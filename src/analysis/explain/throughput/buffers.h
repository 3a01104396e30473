// With too few buffers, a task waits for a later stage to finish an earlier frame. No engine is
// then full, and yet frames can come no faster.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/throughput/throughput.h"
#include "trace/query/coverage.h"

namespace weft::explain {

/// The buffers that set the pace of `frames` for most of `bounds`, in the order of the pipeline; or
/// none. The frames are complete, and in order.
std::vector<Resource> find_limiting_buffers(const Index& index, std::span<const UnitId> frames,
                                            Interval bounds);

}  // namespace weft::explain
