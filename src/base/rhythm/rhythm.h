// Which of a thread's sleeps are its loop's own, and when those end.
#pragma once

#include <optional>
#include <span>

#include "base/rhythm/sleeper.h"

namespace weft::rhythm {

/// So many sleeps give a period that holds over a long stall, and still follow a drift.
constexpr size_t kSleepsOfABlock = 256;
/// Fewer periods show no rhythm.
constexpr size_t kFewestPeriods = 8;
/// Threads that hand work back and forth wake more often than this. No timer does.
constexpr Duration kShortestPeriod = 50 * kMicrosecond;
/// Looking at a clock or a flag and going back to sleep takes less than this, also on a small
/// board. Longer is work.
constexpr Duration kLongestLook = 200 * kMicrosecond;
/// A sleep under this part of the loop's usual one is a wait within a frame.
constexpr Duration kPartOfShortSleep = 8;

/// Picks sleeps by what ended them, and by their length.
struct Selector {
  enum class Wakers : uint8_t { kNone, kOne, kAnyThread, kAll };

  Wakers wakers{};
  ThreadKey waker = kNoThread;  // for kOne
  Duration shortest = 0;
  Duration longest = kMaxDuration;

  bool has_waker_of(const Sleep& sleep) const;
  bool picks(const Sleep& sleep) const {
    return has_waker_of(sleep) && sleep.length() >= shortest && sleep.length() <= longest;
  }
};

/// A value that most of a series is near to.
struct Norm {
  Duration value = 0;
  /// The median distance from it.
  Duration jitter = 0;
  /// Whatever lies within this distance counts as the same.
  Duration tolerance = 0;

  bool fits(Duration other) const {
    return other >= value - tolerance && other <= value + tolerance;
  }
};

/// It has at least one of the two norms. A loop whose work never varies has both.
struct Rhythm {
  Selector own;
  /// From wake-up to wake-up, as with a timerfd or a camera.
  std::optional<Norm> gap;
  /// Of the sleeps, as with usleep.
  std::optional<Norm> length;

  Duration period = 0;
  Duration usual_length = 0;
  /// Nine frames in ten take more time on the CPU.
  Duration least_work = 0;
  /// Where the loop sleeps, if that is known.
  uint32_t site = 0;
  /// Between its frames, the thread often wakes for other things, as an event loop does.
  bool has_events = false;
  /// A timer or a device sets the pace, and not merely how fast other threads compute.
  bool is_clocked = false;
};

/// Nothing unless most of the time goes to a loop that wakes regularly.
std::optional<Rhythm> learn(std::span<const Sleep> sleeps);

}  // namespace weft::rhythm
