/* A port for one Cortex-M core with no data cache. Its timer is SysTick, which the firmware must
 * start with a reload value of 0xffffff: give weft_region_init 24 bits, and poll from another
 * timer or from the main loop. */
#ifndef WEFT_PORT_H_
#define WEFT_PORT_H_

#include <stddef.h>
#include <stdint.h>

#define WEFT_PORT_CORES 1

static inline uintptr_t weft_port_core(void) { return 0; }

static inline uint64_t weft_port_timer(void) {
  return ~*(const volatile uint32_t*)0xe000e018; /* it counts down */
}

static inline uintptr_t weft_port_mask(void) {
  uintptr_t state;
  __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(state)::"memory");
  return state;
}

static inline void weft_port_unmask(uintptr_t state) {
  __asm__ volatile("msr primask, %0" ::"r"(state) : "memory");
}

static inline void weft_port_clean(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("dmb" ::: "memory");
}

static inline void weft_port_invalidate(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("dsb" ::: "memory");
}

#endif /* WEFT_PORT_H_ */
