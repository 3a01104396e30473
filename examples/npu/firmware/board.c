#include "board.h"

#include <weft/firmware.h>

#define REGISTER(address) (*(volatile uint32_t*)(uintptr_t)(address))

enum {
  GICD_CONTROL = 0x08000000,
  GICD_ENABLE = 0x08000100,
  GICD_TARGETS = 0x08000800,
  GICD_SEND = 0x08000f00,
  GICC_CONTROL = 0x08010000,
  GICC_PRIORITY_MASK = 0x08010004,
  GICC_ACKNOWLEDGE = 0x0801000c,
  GICC_END = 0x08010010,
  UART_DATA = 0x09000000,
  UART_FLAGS = 0x09000018,
  UART_INTERRUPT_MASK = 0x09000038,
  COMPUTE_IMAGE = 0x40400000,
};

enum { WAKE_INTERRUPT = 0, TIMER_INTERRUPT = 27, UART_INTERRUPT = 33, NO_INTERRUPT = 1020 };
enum { UART_RECEIVE = 1 << 4 };

#define PSCI_CPU_ON 0xc4000003
#define PSCI_SYSTEM_RESET 0x84000009

struct board_timer board_timer;

static uint64_t tick_periods[WEFT_PORT_CORES];
static volatile bool was_interrupted[WEFT_PORT_CORES];

static void call_psci(uint64_t function, uint64_t first, uint64_t second) {
  register uint64_t x0 __asm__("x0") = function;
  register uint64_t x1 __asm__("x1") = first;
  register uint64_t x2 __asm__("x2") = second;
  __asm__ volatile("hvc #0" : "+r"(x0), "+r"(x1), "+r"(x2)::"x3", "memory");
}

static void arm_tick(void) {
  __asm__ volatile(
      "msr cntv_tval_el0, %0; msr cntv_ctl_el0, %1" ::"r"(tick_periods[weft_port_core()]),
      "r"(1UL));
}

static void set_timer_up(uint64_t counter_hertz) {
  const volatile struct npu_settings* const settings = &BOARD_SHARED->settings;
  const uint64_t hertz = settings->timer_hertz;
  const int64_t scale =
      (int64_t)((hertz / counter_hertz << 32) + (hertz % counter_hertz << 32) / counter_hertz);
  board_timer.zero = BOARD_SHARED->timer_zero;
  board_timer.scale = (uint64_t)(scale + scale * settings->timer_drift_ppb / 1000000000);
  board_timer.start = settings->timer_start;
  board_timer.mask = UINT64_MAX >> (64 - settings->timer_bits);
}

void board_start(uint32_t core, uint32_t ticks_per_second) {
  uint64_t counter_hertz;
  __asm__("mrs %0, cntfrq_el0" : "=r"(counter_hertz));
  if (core == 0) {
    BOARD_SHARED->timer_zero = board_counter();
    REGISTER(GICD_CONTROL) = 1;
    REGISTER(GICD_TARGETS + UART_INTERRUPT / 4 * 4) = 1 << UART_INTERRUPT % 4 * 8;
    REGISTER(GICD_ENABLE + 4) = 1 << UART_INTERRUPT % 32;
    REGISTER(UART_INTERRUPT_MASK) = UART_RECEIVE;
  }
  set_timer_up(counter_hertz);
  REGISTER(GICD_ENABLE) = 1 << WAKE_INTERRUPT | 1 << TIMER_INTERRUPT;
  REGISTER(GICC_PRIORITY_MASK) = 0xff;
  REGISTER(GICC_CONTROL) = 1;
  tick_periods[core] = counter_hertz / ticks_per_second;
  arm_tick();
  __asm__ volatile("msr daifclr, #2" ::: "memory");
}

/* From start.S. */
void board_interrupt(void) {
  const uint32_t token = REGISTER(GICC_ACKNOWLEDGE);
  const uint32_t number = token & 0x3ff;
  if (number >= NO_INTERRUPT) return;
  if (number == TIMER_INTERRUPT) {
    arm_tick();
    weft_poll();
  } else {
    WEFT_INSTANT_AS(WEFT_EVENT_OFF, "board", "interrupt", WEFT_INT("number", number));
    while (number == UART_INTERRUPT && (REGISTER(UART_FLAGS) & UART_RECEIVE) == 0)
      (void)REGISTER(UART_DATA);
    was_interrupted[weft_port_core()] = true;
  }
  REGISTER(GICC_END) = token;
}

void board_start_compute_core(uint32_t core) { call_psci(PSCI_CPU_ON, core, COMPUTE_IMAGE); }

void board_sleep(void) {
  /* WFI ends at a masked interrupt too, so none can slip in after the check. */
  __asm__ volatile("msr daifset, #2" ::: "memory");
  while (!was_interrupted[weft_port_core()])
    __asm__ volatile("wfi; msr daifclr, #2; isb; msr daifset, #2" ::: "memory");
  was_interrupted[weft_port_core()] = false;
  __asm__ volatile("msr daifclr, #2" ::: "memory");
}

void board_wake(uint32_t core) {
  board_barrier();
  REGISTER(GICD_SEND) = 1U << (16 + core) | WAKE_INTERRUPT;
}

void board_interrupt_host(void) {
  board_barrier();
  REGISTER(UART_DATA) = '!';
}

void board_hang(void) {
  REGISTER(GICC_CONTROL) = 0;
  for (;;) __asm__ volatile("msr daifset, #2; wfi");
}

void board_reset(void) {
  call_psci(PSCI_SYSTEM_RESET, 0, 0);
  board_hang();
}
