/* A port for one Cortex-R core whose region is in write-back memory. Its timer is the 32-bit cycle
 * counter, which the firmware must enable. */
#ifndef WEFT_PORT_H_
#define WEFT_PORT_H_

#include <stddef.h>
#include <stdint.h>

#define WEFT_PORT_CORES 1

static inline uintptr_t weft_port_core(void) { return 0; }

static inline uint64_t weft_port_timer(void) {
  uint32_t ticks;
  __asm__ volatile("mrc p15, 0, %0, c9, c13, 0" : "=r"(ticks));
  return ticks;
}

static inline uintptr_t weft_port_mask(void) {
  uintptr_t state;
  __asm__ volatile("mrs %0, cpsr; cpsid if" : "=r"(state)::"memory");
  return state;
}

static inline void weft_port_unmask(uintptr_t state) {
  __asm__ volatile("msr cpsr_c, %0" ::"r"(state) : "memory");
}

static inline void weft_port_clean(const volatile void* begin, size_t bytes) {
  for (uintptr_t line = (uintptr_t)begin & ~31U; line < (uintptr_t)begin + bytes; line += 32)
    __asm__ volatile("mcr p15, 0, %0, c7, c10, 1" ::"r"(line) : "memory");
  __asm__ volatile("dsb" ::: "memory");
}

static inline void weft_port_invalidate(const volatile void* begin, size_t bytes) {
  for (uintptr_t line = (uintptr_t)begin & ~31U; line < (uintptr_t)begin + bytes; line += 32)
    __asm__ volatile("mcr p15, 0, %0, c7, c14, 1" ::"r"(line) : "memory");
  __asm__ volatile("dsb; isb" ::: "memory");
}

#endif /* WEFT_PORT_H_ */
