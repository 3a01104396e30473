#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

namespace what_if {

/// A bounded queue between threads.
template <typename Item>
class Queue {
 public:
  explicit Queue(size_t capacity) : capacity_(capacity) {}

  void push(const Item& item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return items_.size() < capacity_; });
    items_.push_back(item);
    lock.unlock();
    has_item_.notify_one();
  }

  /// Waits for an item. Gives none once the queue is closed and empty.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [&] { return !items_.empty() || closed_; });
    if (items_.empty()) return std::nullopt;
    Item item = items_.front();
    items_.pop_front();
    lock.unlock();
    has_room_.notify_one();
    return item;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    has_item_.notify_all();
  }

 private:
  size_t capacity_;
  std::mutex mutex_;
  std::condition_variable has_room_, has_item_;
  std::deque<Item> items_;
  bool closed_ = false;
};

}  // namespace what_if
