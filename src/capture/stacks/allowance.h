// Keeps what stacks cost within a share of a CPU, whatever the program does.
#pragma once

#include <algorithm>
#include <ctime>

#include "base/units.h"

namespace weft::stacks {

inline Duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

/// CPU time that may be spent. It grows by `share` of the time that passes, up to `most`.
class Allowance {
 public:
  Allowance(double share, Duration most, Timestamp start)
      : share_(share), most_(most), left_(most), time_(start) {}

  /// `cost` was spent between the last call and `time`.
  void spend(Duration cost, Timestamp time) {
    const auto earned = static_cast<Duration>(static_cast<double>(time - time_) * share_);
    left_ = std::min(most_, left_ + earned - cost);
    time_ = time;
  }
  void refill() { left_ = most_; }

  bool is_full() const { return left_ == most_; }
  bool is_low() const { return left_ < most_ / 2; }
  /// How long it takes to earn what was overspent; 0 if nothing was.
  Duration debt() const {
    return left_ < 0 ? static_cast<Duration>(static_cast<double>(-left_) / share_) + 1 : 0;
  }

 private:
  double share_;
  Duration most_;
  Duration left_;
  Timestamp time_;
};

/// Pauses something that has spent its allowance, until it would keep to its share again. The pause
/// doubles for as long as it soon has to be repeated.
class Governor {
 public:
  Governor(Allowance allowance, Duration shortest_pause)
      : allowance_(allowance), shortest_pause_(shortest_pause) {}

  /// For what should not start until it is known to keep to its share.
  void begin_paused(Timestamp time) {
    is_paused_ = true;
    resume_ = time + shortest_pause_;
  }
  bool is_paused() const { return is_paused_; }

  /// As `Allowance::spend`. In a pause, `cost` is what it would have been, if that is known.
  /// Returns whether it has just paused or resumed.
  bool spend(Duration cost, Timestamp time) {
    allowance_.spend(cost, time);
    if (is_paused_) {
      if (!allowance_.is_full()) resume_ = std::max(resume_, time + shortest_pause_);
      allowance_.refill();
      if (time < resume_) return false;
    } else {
      if (allowance_.debt() == 0) return false;
      const bool is_repeat = pause_ != 0 && time - resume_ < kLongCalm;
      pause_ = is_repeat ? std::min(2 * pause_, kLongestPause) : shortest_pause_;
      allowance_.refill();
    }
    is_paused_ = !is_paused_;
    resume_ = is_paused_ ? time + pause_ : time;
    return true;
  }

 private:
  static constexpr Duration kLongCalm = 10 * kSecond;
  static constexpr Duration kLongestPause = 64 * kSecond;

  Allowance allowance_;
  Duration shortest_pause_;
  Duration pause_ = 0;
  bool is_paused_ = false;
  /// When the latest pause ends, or ended.
  Timestamp resume_;
};

}  // namespace weft::stacks
