// Finds the frames of a thread that wakes regularly, from the scheduler's events alone. The
// recorder and the analysis both use this folder, and so they agree:
//
//   events -> Sleeper -> sleeps -> learn() -> Rhythm -> Cutter -> frames -> choose_streams()
#pragma once

#include <cstdint>
#include <vector>

#include "base/units.h"

namespace weft::rhythm {

/// Any number that tells threads apart. None stands for a timer, a device, or an unknown waker.
using ThreadKey = uint32_t;
constexpr ThreadKey kNoThread = 0;

/// A time for which a thread was blocked.
struct Sleep {
  Timestamp ts;
  /// When it was woken. Where wake-ups are not seen, this is `resumed`.
  Timestamp end;
  /// When it got a CPU.
  Timestamp resumed;
  /// When the timer or device fired that led to the wake-up, through any number of threads.
  Timestamp tick;
  /// Since the sleep before: the time on a CPU, and the time spent waiting for one.
  Duration work_before = 0;
  Duration delay_before = 0;
  ThreadKey waker = kNoThread;
  /// The same for sleeps with the same call stack; 0 if that is not known.
  uint32_t site = 0;
  /// The thread did not ask for it: it waited for the disk, or was stopped.
  bool is_forced = false;
  /// The waker was acting on this thread's own tick, as a worker does.
  bool is_reply = false;
  bool saw_wake = false;
  /// Events are missing between the sleep before and this one.
  bool follows_gap = false;

  Duration length() const { return end - ts; }
};

/// Follows one thread through the scheduler's events, which must come in order of time.
class Sleeper {
 public:
  /// One that is not `logged` only passes ticks on.
  Sleeper(ThreadKey key, bool is_logged) : key_(key), is_logged_(is_logged) {}

  /// `waker` is null for a timer or a device.
  void wake(Timestamp ts, Sleeper* waker);
  void run(Timestamp ts);
  void preempt(Timestamp ts);
  void block(Timestamp ts, bool is_forced);
  /// Its state is unknown until its next event.
  void lose_sight();

  /// The sleep that has begun and not ended, if any.
  const Sleep* open_sleep() const { return state_ == State::kBlocked ? &next_ : nullptr; }
  /// Whether it has been woken, and still waits for a CPU.
  bool is_woken() const { return state_ == State::kWoken; }
  /// How often it has ended a wait of the thread that had set it to work.
  size_t replies() const { return replies_; }

  /// Those after which it has run again. Their owner may remove them.
  std::vector<Sleep> sleeps;

 private:
  enum class State : uint8_t { kUnknown, kRunning, kPreempted, kBlocked, kWoken };

  void end_sleep(Timestamp ts, Sleeper* waker);
  void enter(State state, Timestamp ts);

  ThreadKey key_;
  bool is_logged_;
  State state_{};
  Timestamp since_;
  Sleep next_{.follows_gap = true};
  /// The newest tick that has reached it, and the thread which that woke.
  Timestamp tick_ = kMinTimestamp;
  ThreadKey tick_owner_ = kNoThread;
  size_t replies_ = 0;
};

}  // namespace weft::rhythm
