#pragma once

#include <sched.h>
#include <sys/types.h>

#include <atomic>
#include <thread>

#include "base/file.h"
#include "base/units.h"

namespace weft {

/// Keeps the recorder off a CPU that a program wants, for as long as it can afford to wait.
///
/// It then runs as SCHED_IDLE, which any other thread preempts at once. A busy machine would starve
/// it, so a second thread gives it back its policy when it is overdue. Linux lets only a privileged
/// process come back; any other runs as SCHED_BATCH, which at least preempts nobody as it wakes.
class Courtesy {
 public:
  Courtesy() = default;
  Courtesy(const Courtesy&) = delete;
  Courtesy& operator=(const Courtesy&) = delete;
  ~Courtesy() { end(); }

  /// For the calling thread. Processes that it starts before `end` would inherit its policy.
  void begin();
  void end();

  /// Until the next call, or for `patience` if that does not come.
  void give_way(Duration patience);
  /// On any thread.
  void hurry();

 private:
  void set_alarm(Duration delay) const;

  std::atomic<pid_t> recorder_ = 0;
  int usual_policy_ = SCHED_OTHER;
  sched_param usual_priority_{};
  File alarm_;
  std::thread watchdog_;
};

}  // namespace weft
