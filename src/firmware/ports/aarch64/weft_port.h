/* A port for 64-bit Arm cores at EL1, whose region is coherent with the host, or not cached. */
#ifndef WEFT_PORT_H_
#define WEFT_PORT_H_

#include <stddef.h>
#include <stdint.h>

#define WEFT_PORT_CORES 8
/* Where MPIDR numbers the cores of one cluster: 0 up to Cortex-A73, and 8 from A55 and A75 on. */
#define WEFT_PORT_AFFINITY_SHIFT 0

static inline uintptr_t weft_port_core(void) {
  uintptr_t id;
  __asm__("mrs %0, mpidr_el1" : "=r"(id));
  return (id >> WEFT_PORT_AFFINITY_SHIFT) % WEFT_PORT_CORES;
}

static inline uint64_t weft_port_timer(void) {
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

static inline uintptr_t weft_port_mask(void) {
  uintptr_t state;
  __asm__ volatile("mrs %0, daif; msr daifset, #3" : "=r"(state)::"memory");
  return state;
}

static inline void weft_port_unmask(uintptr_t state) {
  __asm__ volatile("msr daif, %0" ::"r"(state) : "memory");
}

static inline void weft_port_clean(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("dmb oshst" ::: "memory");
}

static inline void weft_port_invalidate(const volatile void* begin, size_t bytes) {
  (void)begin, (void)bytes;
  __asm__ volatile("dsb osh; isb" ::: "memory");
}

#endif /* WEFT_PORT_H_ */
