#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "export/vcd/signals.h"

namespace weft::vcd {

/// Makes changes, in order of time, of intervals that come in order of their starts. While several
/// are open on a signal, it has the value of the latest.
class Levels {
 public:
  /// `idle` is its value between intervals.
  SignalId add_signal(uint64_t idle) {
    levels_.push_back({.idle = idle});
    return SignalId(levels_.size() - 1);
  }

  void hold(SignalId signal, Timestamp ts, Duration dur, uint64_t value = 1) {
    close_until(ts);
    Level& level = levels_[signal.index()];
    level.open.push_back({ts + dur, value});
    ends_.push({ts + dur, signal});
    set(signal, ts, value);
    ++level.count;
  }
  /// How many intervals it has had.
  uint64_t count(SignalId signal) const { return levels_[signal.index()].count; }

  /// For a signal that has no intervals.
  void mark(SignalId signal, Timestamp ts, uint64_t value) { changes_.add({ts, value, signal}); }

  /// Ends what is open, and hands over the changes. Time may then start anew.
  Table<Change> take_changes() {
    close_until(Timestamp(INT64_MAX));
    return std::exchange(changes_, {});
  }

 private:
  struct Interval {
    Timestamp end;
    uint64_t value = 0;
  };
  struct Level {
    uint64_t idle = 0;
    std::optional<uint64_t> value;
    uint64_t count = 0;
    std::vector<Interval> open;
  };
  struct End {
    Timestamp ts;
    SignalId signal;
    bool operator>(const End& other) const { return ts > other.ts; }
  };

  void close_until(Timestamp ts) {
    for (; !ends_.empty() && ends_.top().ts <= ts; ends_.pop()) {
      const End end = ends_.top();
      Level& level = levels_[end.signal.index()];
      while (!level.open.empty() && level.open.back().end <= end.ts) level.open.pop_back();
      set(end.signal, end.ts, level.open.empty() ? level.idle : level.open.back().value);
    }
  }

  void set(SignalId signal, Timestamp ts, uint64_t value) {
    if (std::exchange(levels_[signal.index()].value, value) != value) mark(signal, ts, value);
  }

  std::vector<Level> levels_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  Table<Change> changes_;
};

}  // namespace weft::vcd
