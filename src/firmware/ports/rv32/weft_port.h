/* A port for 32-bit RISC-V harts in machine mode, whose region is coherent with the host, or not
 * cached. Its timer is the low 32 bits of `time`. It needs _zicsr in -march. */
#ifndef WEFT_PORT_H_
#define WEFT_PORT_H_

#include <stddef.h>
#include <stdint.h>

#define WEFT_PORT_CORES 4

static inline uintptr_t weft_port_core(void) {
  uintptr_t hart;
  __asm__("csrr %0, mhartid" : "=r"(hart));
  return hart % WEFT_PORT_CORES;
}

static inline uint64_t weft_port_timer(void) {
  uint32_t ticks;
  __asm__ volatile("rdtime %0" : "=r"(ticks));
  return ticks;
}

static inline uintptr_t weft_port_mask(void) {
  uintptr_t state;
  __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(state)::"memory");
  return state & 8;
}

static inline void weft_port_unmask(uintptr_t state) {
  __asm__ volatile("csrs mstatus, %0" ::"r"(state) : "memory");
}

static inline void weft_port_clean(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("fence ow, ow" ::: "memory");
}

static inline void weft_port_invalidate(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("fence" ::: "memory");
}

#endif /* WEFT_PORT_H_ */
