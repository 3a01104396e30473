/* The chip: QEMU's "virt" machine. Core 0 is the manager, and a UART is the host's doorbell and
 * interrupt line. */
#ifndef NPU_BOARD_H_
#define NPU_BOARD_H_

#include <stdint.h>

#include "../interface.h"

#define BOARD_MEMORY ((char*)0x40000000)
#define BOARD_SHARED ((volatile struct npu_shared*)(BOARD_MEMORY + NPU_SHARED_OFFSET))
#define BOARD_TRACE (BOARD_MEMORY + NPU_TRACE_OFFSET)

/* Each image has one, which every core that runs it enters. */
void firmware_main(uint32_t core);

/* The timer that the settings describe, made from the processor's. */
struct board_timer {
  uint64_t zero;
  uint64_t scale; /* 32 bits of it are a fraction */
  uint64_t start;
  uint64_t mask;
};
extern struct board_timer board_timer;

static inline uint64_t board_counter(void) {
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

/* Orders the accesses before it and those after, as other cores and the host see them. */
static inline void board_barrier(void) { __asm__ volatile("dmb sy" ::: "memory"); }

/* Sets this core's timer and interrupts up. It then calls weft_poll so many times a second. */
void board_start(uint32_t core, uint32_t ticks_per_second);
void board_start_compute_core(uint32_t core);

/* Returns once an interrupt has come since the last call. */
void board_sleep(void);
void board_wake(uint32_t core);
void board_interrupt_host(void);

__attribute__((noreturn)) void board_hang(void);
__attribute__((noreturn)) void board_reset(void);

#endif /* NPU_BOARD_H_ */
