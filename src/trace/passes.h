// A step's thread may hand work to other threads and wait for it, as for a backward pass.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "trace/rows.h"

namespace weft {

/// For this long, a thread works for a step.
struct Stint {
  Timestamp ts;
  Duration dur = 0;
  TrackId track;
  /// Its position among the steps.
  uint32_t step = 0;
};

/// Divides steps among their own threads and the passes of their processes' other threads. A pass
/// runs from an outermost slice that `begins_pass` accepts until the step's thread begins
/// something. The slices are nested, and each process's steps in order of time. The result is in no
/// order.
std::vector<Stint> divide_steps(std::span<const Stint> steps, const Table<Slice>& slices,
                                const Table<Track>& tracks,
                                const std::function<bool(const Slice&)>& begins_pass);

}  // namespace weft
