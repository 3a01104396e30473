// Which of the threads that wake regularly are worth a stream, when the user names none.
#pragma once

#include <span>
#include <vector>

#include "base/rhythm/cutter.h"

namespace weft::rhythm {

/// What a thread's frames add up to.
struct Loop {
  /// Any number that tells processes apart.
  uint32_t process = 0;
  Duration period = 0;
  size_t frames = 0;
  Duration work = 0;
  /// As Sleeper counts them.
  size_t replies = 0;
  bool is_clocked = false;
  bool is_real_time = false;

  void add(const Frame& frame) {
    ++frames;
    work += frame.work;
  }
  /// Whether its frames do next to nothing.
  bool is_idle() const;
};

/// Whether the kernel's number for a priority is one of SCHED_FIFO, SCHED_RR or SCHED_DEADLINE.
constexpr bool is_real_time(int64_t priority) { return priority < 100; }

/// Leaves out workers, whose time is part of another's frames, and housekeeping.
bool is_worth_a_stream(const Loop& loop, std::span<const Loop> all);

}  // namespace weft::rhythm
