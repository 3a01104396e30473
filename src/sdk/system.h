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

inline uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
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
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): likewise.
  const bool broken = vdprintf(STDERR_FILENO, format, values) < 0 && errno == EPIPE;
  va_end(values);
  if (!broken) return;
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  const timespec no_wait{};
  sigtimedwait(&pipe, nullptr, &no_wait);
}

}  // namespace weft::sdk
