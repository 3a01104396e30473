#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace infer {

/// A short queue from one stage of the pipeline to the next.
template <class Item>
class Channel {
 public:
  /// Waits for room.
  void push(Item item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return items_.size() < kCapacity; });
    items_.push_back(std::move(item));
    lock.unlock();
    has_item_.notify_one();
  }

  /// Waits for an item. Returns none once the channel is closed and empty.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [&] { return !items_.empty() || closed_; });
    if (items_.empty()) return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    lock.unlock();
    has_room_.notify_one();
    return item;
  }

  bool full() {
    const std::lock_guard lock(mutex_);
    return items_.size() == kCapacity;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    has_item_.notify_all();
  }

 private:
  static constexpr size_t kCapacity = 2;

  std::mutex mutex_;
  std::condition_variable has_item_;
  std::condition_variable has_room_;
  std::deque<Item> items_;
  bool closed_ = false;
};

}  // namespace infer
