/* What Debian 12's headers and libstdc++ refer to, and glibc 2.27 lacks. Each library that is
 * linked for that glibc has a hidden copy. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The C name is our own, since the headers declare the real one. */
#define FILL_IN(type, name, parameters)                                                \
  __attribute__((visibility("hidden"))) type fill_in_##name parameters __asm__(#name); \
  type fill_in_##name parameters

#if __SIZEOF_LONG__ == 4
enum { kFstatat = SYS_fstatat64, kFcntl = SYS_fcntl64 };
#else
enum { kFstatat = SYS_newfstatat, kFcntl = SYS_fcntl };
#endif

FILL_IN(int, fstatat64, (int folder, const char* path, struct stat64* status, int flags)) {
  return (int)syscall(kFstatat, folder, path, status, flags);
}

FILL_IN(int, stat64, (const char* path, struct stat64* status)) {
  return fill_in_fstatat64(AT_FDCWD, path, status, 0);
}

FILL_IN(int, lstat64, (const char* path, struct stat64* status)) {
  return fill_in_fstatat64(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

FILL_IN(int, fstat64, (int file, struct stat64* status)) {
  return fill_in_fstatat64(file, "", status, AT_EMPTY_PATH);
}

FILL_IN(int, fcntl64, (int file, int command, ...)) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return (int)syscall(kFcntl, file, command, argument);
}

FILL_IN(ssize_t, getdents64, (int folder, void* entries, size_t size)) {
  return syscall(SYS_getdents64, folder, entries, size);
}

FILL_IN(pid_t, gettid, (void)) { return (pid_t)syscall(SYS_gettid); }

/* Zero means that there may be threads. */
FILL_IN(char, __libc_single_threaded, ) = 0;

/* For a condition on the wall clock, as std::condition_variable is. */
FILL_IN(int, pthread_cond_clockwait,
        (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock,
         const struct timespec* until)) {
  const long second = 1000000000;
  struct timespec now;
  struct timespec wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long long nanoseconds = (long long)wall.tv_nsec + until->tv_nsec - now.tv_nsec + second;
  wall.tv_sec += until->tv_sec - now.tv_sec + (time_t)(nanoseconds / second) - 1;
  wall.tv_nsec = (long)(nanoseconds % second);
  return pthread_cond_timedwait(condition, mutex, &wall);
}
