#pragma once

#include <span>
#include <vector>

#include "report/model.h"
#include "trace/query/coverage.h"

namespace weft::report {

/// Where the timeline has every event. Time is cut into cells of about equally many events, so
/// that a quiet hour costs no more than a busy millisecond.
class Detail {
 public:
  /// Takes the `wanted` intervals, in their order, as far as the budget allows, and then spreads
  /// outwards from them.
  Detail(const Model& model, std::span<const Interval> wanted);

  bool is_whole() const { return edges_.empty(); }
  /// What is in full, in order.
  std::vector<Interval> intervals(const Trace& trace) const;

 private:
  friend class Stretches;

  std::vector<Timestamp> edges_;        // between cells
  std::vector<bool> is_full_ = {true};  // by cell
};

/// All of time, in parts. Each is either in full, or is summarised as one.
class Stretches {
 public:
  struct Stretch {
    Interval time;
    bool is_full = false;
  };

  /// About `count` of them, with equally many events, and more at the edges of the detail.
  Stretches(const Detail& detail, size_t count);

  /// Quickest in order of time.
  const Stretch& at(Timestamp ts) {
    if (ts < last_->time.from || ts >= last_->time.to) {
      last_ = std::ranges::partition_point(all_.begin(), all_.end() - 1,
                                           [&](const Stretch& one) { return one.time.to <= ts; });
    }
    return *last_;
  }
  std::span<const Stretch> all() const { return all_; }

 private:
  std::vector<Stretch> all_;
  std::vector<Stretch>::iterator last_;
};

}  // namespace weft::report
