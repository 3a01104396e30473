// Unions of intervals, in which overlap counts once.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/units.h"

namespace weft {

struct Interval {
  Timestamp from;
  Timestamp to;

  Duration length() const { return to - from; }
  /// Of no length, if they do not overlap.
  Interval clipped_to(Interval bounds) const {
    const Timestamp first = std::clamp(from, bounds.from, bounds.to);
    return {first, std::clamp(to, first, bounds.to)};
  }
};

/// The length of a union of intervals that come in order of their starts. It keeps none of them.
class BusyTime {
 public:
  /// Returns the part that no earlier one covered, which may have no length.
  Interval add(Interval interval) {
    const Timestamp from = std::max(interval.from, until_);
    until_ = std::max(from, interval.to);
    total_ += until_ - from;
    return {from, until_};
  }

  Duration total() const { return total_; }
  /// The latest end so far.
  Timestamp until() const { return until_; }

 private:
  Timestamp until_ = kMinTimestamp;
  Duration total_ = 0;
};

/// A union that is kept, for questions about any part of it.
class Coverage {
 public:
  Coverage() = default;
  /// In any order.
  explicit Coverage(std::vector<Interval> intervals);

  /// In order, and with gaps between them.
  std::span<const Interval> intervals() const { return intervals_; }
  Duration total() const { return totals_.empty() ? 0 : totals_.back(); }
  /// How much of `interval` is covered.
  Duration within(Interval interval) const {
    return intervals_.empty() ? 0 : before(interval.to) - before(interval.from);
  }
  /// What it leaves of `whole`.
  Coverage rest_of(Interval whole) const;

 private:
  Duration before(Timestamp ts) const;

  std::vector<Interval> intervals_;
  std::vector<Duration> totals_;  // up to the end of each
};

}  // namespace weft
