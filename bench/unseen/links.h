// Queues and sockets that carry the sender's clocks with each value.
#pragma once

#include <unistd.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "clocks.h"
#include "system.h"

namespace unseen {

template <typename T>
struct Envelope {
  std::optional<T> value;  // none says that no more will come
  Moment sent;
};

/// A queue between threads. If it has a capacity, `push` waits for room.
template <typename T>
class Queue {
 public:
  explicit Queue(size_t capacity = 0) : bounded_(capacity > 0), freed_(capacity) {}

  void push(const std::optional<T>& value) {
    now();
    std::unique_lock lock(mutex_);
    if (bounded_) {
      has_room_.wait(lock, [this] { return !freed_.empty(); });
      resume_at(freed_.front());
      freed_.pop_front();
    }
    waiting_.push_back({value, now()});
    lock.unlock();
    has_value_.notify_one();
  }

  /// Ends one reader.
  void finish() { push(std::nullopt); }

  std::optional<T> pop() {
    now();
    std::unique_lock lock(mutex_);
    has_value_.wait(lock, [this] { return !waiting_.empty(); });
    const Envelope<T> envelope = waiting_.front();
    waiting_.pop_front();
    resume_at(envelope.sent);
    if (bounded_) freed_.push_back(now());
    lock.unlock();
    has_room_.notify_one();
    return envelope.value;
  }

  size_t size() {
    const std::lock_guard lock(mutex_);
    return waiting_.size();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_value_, has_room_;
  std::deque<Envelope<T>> waiting_;
  bool bounded_;
  std::deque<Moment> freed_;  // when each empty place became so
};

/// One end of a connected socket or of a pipe. It stays open until the program ends.
template <typename T>
class Port {
 public:
  explicit Port(int descriptor) : descriptor_(descriptor) {}

  void push(const std::optional<T>& value) const {
    const Envelope<T> envelope = {value, now()};
    require(write(descriptor_, &envelope, sizeof envelope) == sizeof envelope, "send");
  }

  void finish() const { push(std::nullopt); }

  std::optional<T> pop() const {
    now();
    Envelope<T> envelope;
    require(read(descriptor_, &envelope, sizeof envelope) == sizeof envelope, "receive");
    resume_at(envelope.sent);
    return envelope.value;
  }

 private:
  int descriptor_;
};

/// The end that reads, and the end that writes.
template <typename T>
std::array<Port<T>, 2> open_pipe() {
  std::array<int, 2> ends;
  require(pipe(ends.data()) == 0, "make a pipe");
  return {Port<T>(ends[0]), Port<T>(ends[1])};
}

}  // namespace unseen
