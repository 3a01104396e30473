#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <weft/weft.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <string>
#include <thread>

namespace planted {

constexpr int64_t kUs = 1000;

inline int64_t now() { return static_cast<int64_t>(weft_now_ns()); }

inline int64_t cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// A set amount of work, which takes longer if the thread loses its CPU. Returns the time it used.
inline int64_t compute(int64_t ns) {
  const int64_t start = cpu_time();
  while (cpu_time() - start < ns) {
  }
  return cpu_time() - start;
}

inline void sleep_for(int64_t ns) { std::this_thread::sleep_for(std::chrono::nanoseconds(ns)); }

/// It works between processes, in memory that they share.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 1, 0); }
  void release() { sem_post(&semaphore_); }
  void acquire() {
    while (sem_wait(&semaphore_) != 0) {
    }
  }

 private:
  sem_t semaphore_{};
};

/// Threads run until the process ends.
inline pthread_t start_thread(const std::string& name, const auto& body) {
  std::thread thread([name, body] {
    pthread_setname_np(pthread_self(), name.c_str());
    while (true) body();
  });
  const pthread_t handle = thread.native_handle();
  thread.detach();
  return handle;
}

}  // namespace planted
