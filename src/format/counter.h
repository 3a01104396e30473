#pragma once

#include <stdint.h>

namespace weft::format {

#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool kHasCounter = true;
#else
constexpr bool kHasCounter = false;
#endif

/// The ticks of kCounterClock. It waits for no earlier instruction, which is what makes it cheap.
[[gnu::always_inline]] inline uint64_t read_counter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

/// The same, but in order with the instructions around it, as a sync needs.
inline uint64_t read_counter_in_order() {
  const auto barrier = [] {
#if defined(__x86_64__)
    asm volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    asm volatile("isb" ::: "memory");
#endif
  };
  barrier();
  const uint64_t ticks = read_counter();
  barrier();
  return ticks;
}

}  // namespace weft::format
