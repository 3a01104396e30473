// The little of the C library that needs wrapping.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

namespace weft::sdk {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(int folder, const char* name, int flags, mode_t mode = 0600)
      : number_(openat(folder, name, flags | O_CLOEXEC, mode)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  operator int() const { return number_; }

 private:
  int number_;
};

/// While it lives, no handler runs on this thread, it cannot be cancelled, and errno is ours.
class Undisturbed {
 public:
  Undisturbed() : errno_(errno) {
    sigset_t all;
    sigfillset(&all);
    // A blocked fault kills at once, where a sandbox's handler might have answered it.
    sigdelset(&all, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &all, &signals_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
    errno = errno_;
  }

 private:
  int errno_;
  int cancel_state_ = 0;
  sigset_t signals_{};
};

/// Empty if it does not fit.
struct Path {
  [[gnu::format(printf, 2, 3)]] void set(const char* format, ...) {
    va_list values;
    va_start(values, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started.
    if (vsnprintf(text, sizeof text, format, values) >= PATH_MAX) text[0] = '\0';
    va_end(values);
  }
  bool empty() const { return text[0] == '\0'; }

  char text[PATH_MAX];
};

// The wrappers of these two have had other names in older C libraries.
#ifdef SYS_fstat64
constexpr long kFstatCall = SYS_fstat64;
constexpr long kFcntlCall = SYS_fcntl64;
#else
constexpr long kFstatCall = SYS_fstat;
constexpr long kFcntlCall = SYS_fcntl;
#endif

/// Returns the number of bytes: none if it fails.
inline size_t read_file(const char* path, void* bytes, size_t size) {
  const Descriptor file(AT_FDCWD, path, O_RDONLY);
  const ssize_t count = file < 0 ? 0 : read(file, bytes, size);
  return count < 0 ? 0 : static_cast<size_t>(count);
}

inline uint64_t own_pid_namespace() {
  char link[32] = {};
  constexpr size_t kNumberAt = sizeof "pid:[" - 1;
  return readlink("/proc/self/ns/pid", link, sizeof link - 1) > 0
             ? strtoull(link + kNumberAt, nullptr, 10)
             : 0;
}

/// With no system call: the C library knows it, and the id of a thread's CPU clock holds it.
inline uint32_t tid_of(pthread_t thread) {
  clockid_t clock = 0;
  return pthread_getcpuclockid(thread, &clock) == 0 ? static_cast<uint32_t>(~(clock >> 3)) : 0;
}

/// Null if it is unset or empty, or if the program has more privileges than its caller.
inline const char* variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

/// To stderr, from an Undisturbed thread. If that is a closed pipe, the program must not die of it.
[[gnu::format(printf, 1, 2)]] inline void say(const char* format, ...) {
  va_list values;
  va_start(values, format);
  // Not vdprintf, which makes further system calls.
  char line[2048];
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): likewise.
  vsnprintf(line, sizeof line, format, values);
  va_end(values);
  if (line[0] == '\0' || write(STDERR_FILENO, line, strlen(line)) >= 0 || errno != EPIPE) return;
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  const timespec no_wait{};
  sigtimedwait(&pipe, nullptr, &no_wait);
}

}  // namespace weft::sdk
