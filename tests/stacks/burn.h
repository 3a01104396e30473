#pragma once

#include <time.h>

static inline __attribute__((always_inline)) long running_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

// Computes for this much running time, however long the thread is kept waiting.
static inline __attribute__((always_inline)) void burn(long ms) {
  for (const long end = running_ms() + ms; running_ms() < end;) {
    for (int step = 0; step < 200000; ++step) __asm__ volatile("");
  }
}
