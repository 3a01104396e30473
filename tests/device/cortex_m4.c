/* Firmware for QEMU's mps2-an386: the tour, and interrupts while the timer wraps. It ends by
 * writing its RAM to the host's file "ram.bin". */
#include <weft/firmware.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))

void tour(void);

static char region[48 * 1024] __attribute__((aligned(128)));
static volatile int ticks;

static uintptr_t call_host(uintptr_t operation, const void* block) {
  register uintptr_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = block;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static void tick(void) {
  WEFT_SCOPE("irq", "tick");
  REGISTER(0x4000000c) = 1;
  weft_poll();
  ticks = ticks + 1;
}

static void start(void) {
  static const weft_region kRegion = {region, sizeof region, 1, "m4", NULL, 25000000, 24};
  REGISTER(0xe000e014) = 0xffffff; /* SysTick */
  REGISTER(0xe000e010) = 5;
  weft_region_init(&kRegion);
  weft_core_start(region, 0, "mcu", WEFT_ROLE_COMPUTE);
  tour();

  REGISTER(0x40000008) = 250000 - 1; /* timer 0 */
  REGISTER(0x40000000) = 9;
  REGISTER(0xe000e100) = 1 << 8;
  {
    WEFT_SCOPE("main", "sleep");
    const uint32_t before = REGISTER(0x40028018); /* the board's own count of 25 MHz */
    while (ticks < 200) __asm__ volatile("wfi");
    __asm__ volatile("cpsid i" ::: "memory");
    WEFT_INSTANT("main", "slept", WEFT_INT("cycles", REGISTER(0x40028018) - before));
    WEFT_LOG("main", WEFT_INFO, "%lx %ld", -3L, -3L);
  }

  const uintptr_t name[] = {(uintptr_t)"ram.bin", 5, 7};
  const uintptr_t dump[] = {call_host(1, name), 0x20000000, 64 * 1024};
  call_host(5, dump);
  call_host(0x18, (const void*)0x20026);
}

__attribute__((section(".vectors"), used)) static void (*const kVectors[25])(void) = {
    [0] = (void (*)(void))0x20010000, [1] = start, [24] = tick};
