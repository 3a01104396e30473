// The one system call that events make. Every program with a lock needs it too, so a sandbox that
// libweft has not learnt of still allows it.
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::sdk {

/// False if the kernel can give no memory to the page of `word`, where a plain access would raise
/// SIGBUS. Otherwise that page now has memory.
inline bool wake_futex(const void* word, int waiters) {
  constexpr int kWake = 1;
  const int saved_errno = errno;
  const bool woken = syscall(SYS_futex, word, kWake, waiters, nullptr, nullptr, 0) >= 0;
  errno = saved_errno;
  return woken;
}

inline void nap_for_a_millisecond() {
  constexpr int kWait = 0;
  // The kernel's own timespec, whatever the C library's is.
  const long timeout[] = {0, 1'000'000};
  const uint32_t unchanging = 0;
  const int saved_errno = errno;
  syscall(SYS_futex, &unchanging, kWait, unchanging, timeout, nullptr, 0);
  errno = saved_errno;
}

}  // namespace weft::sdk
