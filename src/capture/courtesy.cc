#include "capture/courtesy.h"

#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <system_error>

namespace weft {
namespace {

/// Leaving SCHED_IDLE takes the same right as lowering the nice value.
bool can_come_back_from_idle() {
  const int nice = getpriority(PRIO_PROCESS, 0);
  return setpriority(PRIO_PROCESS, 0, nice - 1) == 0 && setpriority(PRIO_PROCESS, 0, nice) == 0;
}

}  // namespace

void Courtesy::begin() {
  usual_policy_ = sched_getscheduler(0);
  if (usual_policy_ < 0 || sched_getparam(0, &usual_priority_) != 0) return;
  if (!can_come_back_from_idle()) {
    if (usual_policy_ == SCHED_OTHER) recorder_ = gettid();
    return;
  }
  recorder_ = gettid();
  alarm_ = File(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "a timer");
  if (alarm_.descriptor() < 0) return;
  try {
    watchdog_ = std::thread([this] {
      for (uint64_t expiries = 0; recorder_ != 0;) {
        if (read(alarm_.descriptor(), &expiries, sizeof expiries) > 0) hurry();
      }
    });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): SCHED_BATCH needs none.
  }
}

void Courtesy::end() {
  hurry();
  recorder_ = 0;
  if (!watchdog_.joinable()) return;
  set_alarm(1);
  watchdog_.join();
}

void Courtesy::give_way(Duration patience) {
  if (recorder_ == 0) return;
  const bool is_watched = watchdog_.joinable();
  if (is_watched) set_alarm(patience);
  const sched_param none{};
  sched_setscheduler(0, is_watched ? SCHED_IDLE : SCHED_BATCH, &none);
}

void Courtesy::hurry() {
  if (const pid_t recorder = recorder_; recorder != 0)
    sched_setscheduler(recorder, usual_policy_, &usual_priority_);
}

void Courtesy::set_alarm(Duration delay) const {
  const itimerspec once{{},
                        {static_cast<time_t>(delay / kSecond), static_cast<long>(delay % kSecond)}};
  timerfd_settime(alarm_.descriptor(), 0, &once, nullptr);
}

}  // namespace weft
