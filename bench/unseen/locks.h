// Locks that pass the holder's delays on to the thread that waits.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "clocks.h"

namespace unseen {

/// Taken as CPython's lock is: by waits that time out and begin again.
class TimedWaitMutex {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    while (held_) released_.wait_for(lock, std::chrono::milliseconds(5));
    held_ = true;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    held_ = false;
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  bool held_ = false;
};

/// Without a delay, two threads may not have met at the lock at all. So the waiter does not take on
/// the holder's times: on each clock, its wait is shorter by as much as the hold was.
template <typename Mutex>
class Lock {
 public:
  void lock() {
    const Moment asked = now();
    mutex_.lock();
    if (const Ns wait = released_.real - asked.real; wait > 0) {
      const Moment hold = released_ - taken_;
      const auto wait_given = [&](Ns held) { return std::max<Ns>(0, wait - (hold.real - held)); };
      resume_at({released_.real, asked.unplanted + wait_given(hold.unplanted),
                 asked.undisturbed + wait_given(hold.undisturbed)});
    }
    taken_ = now();
  }

  void unlock() {
    released_ = now();
    mutex_.unlock();
  }

 private:
  Mutex mutex_;
  Moment taken_, released_;
};

}  // namespace unseen
