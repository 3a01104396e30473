#pragma once

#include <vector>

#include "export/vcd/signals.h"

namespace weft::vcd {

/// Drives a bit or a bus from intervals, which come in order of their starts. While several are
/// open, it has the value of the latest.
class Level {
 public:
  explicit Level(Signal& signal) : signal_(&signal) {}

  void hold(Timestamp ts, Duration dur, uint64_t value = 1) {
    close_until(ts);
    open_.push_back({ts + dur, value});
    set(ts, value);
    ++count_;
  }

  void close_until(Timestamp ts) {
    while (!open_.empty() && open_.back().ts <= ts) {
      const Timestamp end = open_.back().ts;
      while (!open_.empty() && open_.back().ts <= end) open_.pop_back();
      const uint64_t idle = signal_->type == Signal::Type::kBus ? Signal::kIdle : 0;
      set(end, open_.empty() ? idle : open_.back().value);
    }
  }

  /// How many intervals it has had.
  uint64_t count() const { return count_; }

 private:
  void set(Timestamp ts, uint64_t value) {
    std::vector<Signal::Change>& changes = signal_->changes;
    if (changes.empty() || changes.back().value != value) changes.push_back({ts, value});
  }

  Signal* signal_;
  std::vector<Signal::Change> open_;  // each with its end
  uint64_t count_ = 0;
};

}  // namespace weft::vcd
