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
  SignalId add_signal(bool is_bus) {
    levels_.push_back({.bus = is_bus ? Id<Bus>(buses_.size()) : Id<Bus>()});
    if (is_bus) buses_.emplace_back();
    return SignalId(levels_.size() - 1);
  }

  void hold(SignalId signal, Timestamp ts, Duration dur, uint64_t value = 1) {
    close_until(ts);
    ends_.push({ts + dur, signal.index()});
    if (Level& level = levels_[signal.index()]; level.bus) {
      Bus& bus = buses_[level.bus.index()];
      bus.open.push_back({ts + dur, value});
      ++bus.count;
      show(signal, bus, ts);
    } else if (level.open++ == 0) {
      mark(signal, ts, 1);
    }
  }
  /// How many intervals a bus has had.
  int64_t count(SignalId bus) const { return buses_[levels_[bus.index()].bus.index()].count; }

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
  struct Bus {
    std::vector<Interval> open;
    uint64_t value = Signal::kIdle;
    int64_t count = 0;
  };
  struct Level {
    uint32_t open = 0;  // of a bit
    Id<Bus> bus;
  };
  struct End {
    Timestamp ts;
    size_t signal = 0;
    bool operator>(const End& other) const { return ts > other.ts; }
  };

  void close_until(Timestamp until) {
    for (; !ends_.empty() && ends_.top().ts <= until; ends_.pop()) {
      const auto [ts, signal] = ends_.top();
      if (Level& level = levels_[signal]; level.bus) {
        Bus& bus = buses_[level.bus.index()];
        while (!bus.open.empty() && bus.open.back().end <= ts) bus.open.pop_back();
        show(SignalId(signal), bus, ts);
      } else if (--level.open == 0) {
        mark(SignalId(signal), ts, 0);
      }
    }
  }

  void show(SignalId signal, Bus& bus, Timestamp ts) {
    const uint64_t value = bus.open.empty() ? Signal::kIdle : bus.open.back().value;
    if (std::exchange(bus.value, value) != value) mark(signal, ts, value);
  }

  std::vector<Level> levels_;
  std::vector<Bus> buses_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  Table<Change> changes_;
};

}  // namespace weft::vcd
