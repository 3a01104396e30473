// A thread can only begin or end a slice while it runs. So where one part has a thread's slices and
// another its scheduler states, these show how well the two are aligned.
#pragma once

#include <optional>
#include <vector>

#include "import/merge/part.h"
#include "trace/query/coverage.h"

namespace weft::merge {

/// Files round their times, and two tracers never read quite the same clock.
constexpr Duration kStampError = 10 * kMicrosecond;

class SchedulerFit {
 public:
  /// Moves of the slices. Any that fits lies between the two.
  struct Range {
    Duration least;
    Duration most;
  };

  /// Of the parts as they are shifted now.
  SchedulerFit(const Part& with_slices, const Part& with_states);

  bool has_common_threads() const { return !edges_.empty(); }
  /// Whether the slices fit after some move of no more than `limit`.
  bool fits_within(Duration limit) { return static_cast<bool>(first_fit(-limit, limit)); }
  /// Whether all but a few fit where they are.
  bool nearly_fits() const;
  /// Of the moves that leave half of the shorter trace beside the other. None if none fits.
  std::optional<Range> find_fits();

 private:
  struct Edge {
    Timestamp ts;
    size_t thread;
  };

  MaybeTime end_of_pause_at(const Edge& edge, Duration move) const;
  MaybeInt first_fit(Duration least, Duration most);

  /// By thread, the times in which it did not run.
  std::vector<std::vector<Interval>> pauses_;
  std::vector<Edge> edges_;
  Interval states_{kMaxTimestamp, kMinTimestamp};
  size_t looks_left_ = 0;
};

}  // namespace weft::merge
