// Four ways for one thread to wait for another.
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
  explicit Queue(Wait wait) : wait_(wait) {
    if (pipe(pipe_) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  }

  void push(const Item& item) {
    {
      const std::lock_guard lock(mutex_);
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
    return item;
  }

 private:
  Wait wait_;
  std::mutex mutex_;
  std::condition_variable filled_;
  Semaphore count_;
  int pipe_[2] = {};
  std::deque<Item> items_;
};

}  // namespace planted
