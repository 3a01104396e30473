// Small wrappers of system calls. A failure ends the program, since its truth would be false.
#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <span>

#include "clocks.h"

namespace unseen {

[[noreturn]] inline void fail(const char* action) {
  std::fprintf(stderr, "unseen: cannot %s: %m\n", action);
  std::_Exit(1);
}

inline void require(bool succeeded, const char* action) {
  if (!succeeded) fail(action);
}

inline Ns read_clock(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * ms(1000) + time.tv_nsec;
}

inline Ns real_time() { return read_clock(CLOCK_BOOTTIME); }
inline Ns thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
inline timespec to_timespec(Ns time) { return {time / ms(1000), time % ms(1000)}; }

/// Values that forked children share with their parent, until the program ends.
template <typename T>
std::span<T> shared_array(size_t count) {
  void* memory = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  require(memory != MAP_FAILED, "map shared memory");
  std::uninitialized_value_construct_n(static_cast<T*>(memory), count);
  return {static_cast<T*>(memory), count};
}

}  // namespace unseen
