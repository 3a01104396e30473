// How busy an engine, a CPU or a thread was.
#pragma once

#include <functional>
#include <optional>

#include "trace/query/coverage.h"
#include "trace/trace.h"

namespace weft {

/// Busy time, and its share of the time that was watched.
class Utilisation {
 public:
  /// `watched` must outlive it. Only what lies in `bounds` counts.
  Utilisation(const Coverage& watched, Interval bounds) : watched_(&watched), bounds_(bounds) {}

  /// In order of their starts. Returns the gap before it, which may have no length.
  Interval add(Interval interval) {
    const Timestamp idle_since = std::max(busy_.until(), bounds_.from);
    const Interval part = busy_.add(interval.clipped_to(bounds_));
    busy_watched_ += watched_->within(part);
    return {idle_since, part.from};
  }
  /// The gap after the last.
  Interval last_gap() const { return {std::max(busy_.until(), bounds_.from), bounds_.to}; }

  /// With any that lies in lost time.
  Duration busy() const { return busy_.total(); }
  /// The watched part of all gaps.
  Duration idle() const { return watched_->within(bounds_) - busy_watched_; }
  /// From 0 to 1. Unknown if no time was watched.
  std::optional<double> share() const {
    const Duration watched = watched_->within(bounds_);
    if (watched == 0) return std::nullopt;
    return static_cast<double>(busy_watched_) / static_cast<double>(watched);
  }

 private:
  const Coverage* watched_;
  Interval bounds_;
  BusyTime busy_;
  Duration busy_watched_ = 0;
};

/// All that keeps an engine busy, in order of time: its task runs, and the slices on its track, for
/// which `run` is none. Of two that begin together, the run comes first.
void for_each_engine_interval(
    const Trace& trace,
    const std::function<void(TrackId engine, Interval interval, Id<TaskRun> run)>& visit);

}  // namespace weft
