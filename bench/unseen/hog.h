#pragma once

#include <atomic>
#include <span>

#include "actors.h"
#include "clocks.h"

namespace unseen {

/// A process that takes the last CPU now and then, and notes when it really ran. A timer wakes it,
/// so nothing in a recording ties it to its victim.
class Hog {
 public:
  enum Priority { kRealTime, kOrdinary };

  Hog(const char* name, Priority priority);
  ~Hog();

  /// Has it use that much CPU time, from `start` on.
  void schedule(Ns start, Ns length) const;

  Ns ran_between(Ns from, Ns to) const;

 private:
  struct Turn {
    std::atomic<Ns> start, end;
  };
  struct State {
    std::atomic<Ns> next_length;  // 0 ends the process
    std::atomic<size_t> turns;
  };

  void serve(Priority priority);
  void spin(Ns length);

  State& state_;
  std::span<Turn> turns_;
  int timer_;
  Process process_;
};

}  // namespace unseen
