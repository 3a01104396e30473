#pragma once

#include <stdint.h>

namespace weft::format {

#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool kHasCounter = true;
#else
constexpr bool kHasCounter = false;
#endif

/// A time as records hold it, and as x86 gives it.
struct SplitTicks {
  uint64_t epoch;
  uint64_t low;

  static SplitTicks of(uint64_t ticks) { return {ticks >> 32, ticks & UINT32_MAX}; }
  uint64_t whole() const { return epoch << 32 | low; }
};

/// The ticks of kCounterClock. It waits for no earlier instruction, which is what makes it cheap.
[[gnu::always_inline]] inline SplitTicks read_counter_split() {
  SplitTicks ticks{};
#if defined(__x86_64__)
  asm volatile("rdtsc" : "=d"(ticks.epoch), "=a"(ticks.low));
#elif defined(__aarch64__)
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks.low));
  ticks = SplitTicks::of(ticks.low);
#endif
  return ticks;
}

[[gnu::always_inline]] inline uint64_t read_counter() { return read_counter_split().whole(); }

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
