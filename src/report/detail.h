#pragma once

#include <span>
#include <vector>

#include "trace/trace.h"

namespace weft::report {

struct Interval {
  Timestamp from;
  Timestamp to;
};

/// Where the timeline has every event. Time is cut into cells of about equally many events, so
/// that a quiet hour costs no more than a busy millisecond.
class Detail {
 public:
  /// Takes the `wanted` intervals, in their order, as far as `most_events` allows, and then spreads
  /// outwards from them.
  Detail(const Trace& trace, std::span<const Interval> wanted, size_t most_events);

  bool is_whole() const { return edges_.empty(); }
  /// Whether any of [ts, end] is in full.
  bool touches(Timestamp ts, Timestamp end) const;
  /// Which of about `stretches` parts `ts` is in. None of them reaches across detail.
  size_t stretch_of(Timestamp ts, size_t stretches) const;
  /// What is in full, in order.
  std::vector<Interval> intervals(const Trace& trace) const;

 private:
  size_t cell_of(Timestamp ts) const;

  std::vector<Timestamp> edges_;     // between cells
  std::vector<size_t> full_before_;  // by cell, and once more at the end
  mutable size_t last_cell_ = 0;
};

}  // namespace weft::report
