#pragma once

#include <optional>
#include <vector>

#include "analysis/diff/diff.h"
#include "analysis/diff/machine.h"
#include "analysis/diff/observations.h"

namespace weft::diff {

/// One measure of one piece, in both traces, and not yet judged.
struct Pair {
  Comparison comparison;         // with its names and sides
  std::optional<Series> series;  // in nanoseconds; none with too few samples on a side
  Timing timing;
  double period_ns = 0;  // its frame's time, or the time from one instance to the next
  /// For frames and stages: the part of the change that more waiting for a CPU could make, as a
  /// logarithm.
  double cpu_waits = 0;
  bool may_be_idle = false;
};

struct Pairing {
  /// Each has its `series`.
  std::vector<Pair> timed;
  /// What is too rare on a side to be timed. Names that hold a number can make millions of these.
  std::vector<Comparison> untimed;
};

Pairing pair_up(const Observations& before, const Observations& after);

}  // namespace weft::diff
