// The host's view of the accelerator's memory, and the futexes in it.
#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <ctime>
#include <string>
#include <system_error>

#include "interface.h"

namespace npu {

constexpr const char* kDefaultPath = "/dev/shm/npu0";

inline std::system_error failure(const std::string& what) {
  return {errno, std::generic_category(), what};
}

/// For the life of the process.
inline npu_shared& map_shared(int descriptor) {
  void* const shared = mmap(nullptr, sizeof(npu_shared), PROT_READ | PROT_WRITE, MAP_SHARED,
                            descriptor, NPU_SHARED_OFFSET);
  if (shared == MAP_FAILED) throw failure("cannot map the accelerator's memory");
  return *static_cast<npu_shared*>(shared);
}

/// Until the descriptor is closed, however its process ends.
inline bool try_lock_byte(int descriptor, size_t offset) {
  struct flock lock{.l_type = F_WRLCK, .l_start = static_cast<off_t>(offset), .l_len = 1};
  return fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
}

inline uint32_t read_word(uint32_t& word) { return std::atomic_ref(word).load(); }

inline void ring(uint32_t& futex) {
  ++std::atomic_ref(futex);
  syscall(SYS_futex, &futex, FUTEX_WAKE, INT_MAX);
}

/// Or for a second.
inline void sleep_while(uint32_t& futex, uint32_t value) {
  const timespec second{1, 0};
  syscall(SYS_futex, &futex, FUTEX_WAIT, value, &second);
}

}  // namespace npu
