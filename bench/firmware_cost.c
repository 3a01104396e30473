/* Counts the instructions of the firmware SDK's events, under QEMU with -icount. Each is the mean
 * of many, from the test of its gate to its return, and so has its share of opening new chunks. */
#include <weft/firmware.h>

enum { TURNS = 10000 };

static char region[64 * 1024] __attribute__((aligned(128)));
static char stack[16 * 1024] __attribute__((aligned(16), used));

__asm__(".global _start; _start: ldr x0, =stack + 16 * 1024; mov sp, x0; b measure_all");

static void print(const char* text) {
  while (*text != '\0') *(volatile char*)0x09000000 = *text++;
}

static void print_number(uint64_t number) {
  if (number >= 10) print_number(number / 10);
  const char digit[] = {(char)('0' + number % 10), '\0'};
  print(digit);
}

static uint64_t instructions(void) {
  uint64_t count;
  __asm__ volatile("isb; mrs %0, pmevcntr0_el0" : "=r"(count)::"memory");
  return count;
}

/* Out of line, so that the compiler can hoist nothing from the loop. */
#define CASE(name, statement)                           \
  static __attribute__((noipa)) void name(uint64_t n) { \
    const weft_task task = {n};                         \
    (void)task;                                         \
    statement;                                          \
  }

CASE(nothing, (void)0)
CASE(off, WEFT_INSTANT_AS(WEFT_EVENT_OFF, "bench", "off", WEFT_INT("n", n)))
CASE(scope, WEFT_SCOPE("bench", "scope"))
CASE(scope_with_number, WEFT_SCOPE("bench", "scope", WEFT_INT("n", n)))
CASE(instant, WEFT_INSTANT("bench", "instant"))
CASE(instant_with_number, WEFT_INSTANT("bench", "instant", WEFT_INT("n", n)))
CASE(counter, WEFT_COUNTER("bench", "counter", n))
CASE(task_start, weft_task_start(task))
CASE(stall, weft_stall_begin(task, WEFT_STALL_MEMORY))
CASE(task_scope, WEFT_TASK_SCOPE(task))
CASE(plain_log, WEFT_LOG("bench", WEFT_INFO, "plain"))
CASE(two_numbers, WEFT_INSTANT("bench", "instant", WEFT_INT("n", n), WEFT_INT("m", n + 1)))
CASE(log_with_numbers, WEFT_LOG("bench", WEFT_INFO, "%lu %lu", n, n + 1))
CASE(log_with_text, WEFT_LOG("bench", WEFT_INFO, "model %s", "resnet50"))

static __attribute__((noipa)) uint64_t cost_of(void (*run)(uint64_t)) {
  const uint64_t before = instructions();
  for (uint64_t turn = 1; turn <= TURNS; ++turn) run(turn);
  return instructions() - before;
}

static void report(const char* unit, void (*run)(uint64_t), uint64_t events, const char* what) {
  print(unit);
  print_number((cost_of(run) - cost_of(nothing) + events * TURNS - 1) / (events * TURNS));
  print(what);
}

static __attribute__((used)) void measure_all(void) {
  static const weft_region kRegion = {region, sizeof region, 1, "bench", NULL, 62500000, 64};
  __asm__ volatile("msr pmevtyper0_el0, %0; msr pmcntenset_el0, %1; msr pmcr_el0, %1" ::"r"(8UL),
                   "r"(1UL));
  if (weft_region_init(&kRegion) && weft_core_start(region, 0, "core", WEFT_ROLE_COMPUTE)) {
    report("instructions ", off, 1, " An event that is off\n");
    report("instructions ", scope, 2, " A scope's begin or end\n");
    report("instructions ", scope_with_number, 2, " The same with a number\n");
    report("instructions ", task_scope, 2, " A task scope's begin or end\n");
    report("instructions ", instant, 1, " An instant\n");
    report("instructions ", instant_with_number, 1, " The same with a number\n");
    report("instructions ", two_numbers, 1, " The same with two\n");
    report("instructions ", counter, 1, " A counter\n");
    report("instructions ", task_start, 1, " A task's start or finish\n");
    report("instructions ", stall, 1, " A stall's begin or end\n");
    report("instructions ", plain_log, 1, " A log\n");
    report("instructions ", log_with_numbers, 1, " A log with two numbers\n");

    report("more ", log_with_text, 1, " A log with 8 bytes of text\n");
  }
  __asm__ volatile("ldr x0, =0x84000008; hvc #0"); /* power off */
}
