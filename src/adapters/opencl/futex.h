#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace weft::opencl {

/// Sleeps if `word` has that value, until it is woken or `limit` has passed. It may return early.
template <class Value>
void wait_while(std::atomic<Value>& word, Value value, const timespec* limit) {
  static_assert(sizeof word == sizeof(uint32_t));
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, limit);
}

template <class Value>
void wake(std::atomic<Value>& word, int threads = INT32_MAX) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
}

/// A mutex that is unlocked by a plain store, where std::mutex takes a second atomic operation.
/// The price is that an unlock could miss a thread just going to sleep, so each sleep has a limit.
class LightMutex {
 public:
  void lock() {
    if (locked_.exchange(1, std::memory_order_acquire) != 0) [[unlikely]] {
      wait_and_lock();
    }
  }

  void unlock() {
    locked_.store(0, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (sleepers_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake(locked_, 1);
    }
  }

 private:
  [[gnu::noinline]] void wait_and_lock() {
    static constexpr timespec kLimit{.tv_nsec = 1'000'000};
    ++sleepers_;
    while (locked_.exchange(1, std::memory_order_acquire) != 0) wait_while(locked_, 1U, &kLimit);
    --sleepers_;
  }

  std::atomic<uint32_t> locked_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

}  // namespace weft::opencl
