// Ways for one thread to wait for another.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "basics.h"

namespace planted {

enum class Wait { kCondition, kSemaphore, kPipe, kPolling };

template <typename Item>
class Queue {
 public:
  explicit Queue(Wait wait, size_t depth = SIZE_MAX) : wait_(wait), depth_(depth) {
    if (pipe(pipe_) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  }

  void push(const Item& item) {
    {
      std::unique_lock lock(mutex_);
      emptied_.wait(lock, [this] { return items_.size() < depth_; });
      items_.push_back(item);
    }
    if (wait_ == Wait::kCondition) filled_.notify_one();
    if (wait_ == Wait::kSemaphore) count_.release();
    if (wait_ == Wait::kPipe && write(pipe_[1], "x", 1) != 1) std::abort();
  }

  Item pop() {
    char byte = 0;
    if (wait_ == Wait::kSemaphore) count_.acquire();
    if (wait_ == Wait::kPipe && read(pipe_[0], &byte, 1) != 1) std::abort();
    std::unique_lock lock(mutex_);
    while (items_.empty()) {
      if (wait_ == Wait::kCondition) {
        filled_.wait(lock);
        continue;
      }
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
    }
    const Item item = items_.front();
    items_.pop_front();
    lock.unlock();
    emptied_.notify_one();
    return item;
  }

 private:
  Wait wait_;
  size_t depth_;
  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable emptied_;
  Semaphore count_;
  int pipe_[2] = {};
  std::deque<Item> items_;
};

/// A lock like Python's GIL: a thread that waits for it wakes up again and again.
class TimedLock {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    while (is_held_) released_.wait_for(lock, std::chrono::milliseconds(1));
    is_held_ = true;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    is_held_ = false;
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  bool is_held_ = false;
};

}  // namespace planted
