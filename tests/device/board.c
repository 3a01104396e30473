/* board FILE KIB CORES [DRIFT_PPM]: firmware on the host, whose region is FILE.
 *
 * It does what the file FILE.do says, as "COMMAND CORE NUMBER", and then removes that. Its cache is
 * the worst that a port allows: the host sees only the lines that are cleaned, and the cores only
 * those that are invalidated. Its timer is 32 bits of nanoseconds, and wraps a second after a
 * reset.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <weft/firmware.h>

void tour(void);

enum { LINE_WORDS = 16, LINE_BYTES = 128 };

static volatile uint64_t* memory;
static uint64_t* cache;
static uint64_t* cache_as_loaded;
static weft_region region = {
    .name = "board", .version = "1.0", .ticks_per_second = 1000000000, .timer_bits = 32};

static uintptr_t core;
static bool hangs[WEFT_PORT_CORES];
static double rate = 1;
static bool is_booting;
static int64_t reset_at;
static int64_t timer_read_at;
static volatile sig_atomic_t is_masked;
static volatile sig_atomic_t is_pending;
static volatile long interrupts;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

uintptr_t weft_port_core(void) { return core; }

uint64_t weft_port_timer(void) {
  timer_read_at = now();
  /* As on a chip, where every boot takes the same time. */
  if (is_booting) return (uint32_t)-1000000000;
  return (uint32_t)((int64_t)((double)(timer_read_at - reset_at) * rate) - 1000000000);
}

static void interrupt(int number) {
  (void)number;
  is_pending = is_masked;
  if (is_masked) return;
  WEFT_SCOPE("irq", "handler");
  interrupts = interrupts + 1;
}

uintptr_t weft_port_mask(void) {
  const uintptr_t state = (uintptr_t)is_masked;
  is_masked = 1;
  return state;
}

void weft_port_unmask(uintptr_t state) {
  is_masked = (sig_atomic_t)state;
  if (state == 0 && is_pending) raise(SIGALRM);
}

static void move_lines(const volatile void* begin, size_t bytes, bool reload) {
  const size_t offset = (size_t)((const volatile char*)begin - (char*)cache);
  for (size_t line = offset / LINE_BYTES; line * LINE_BYTES < offset + bytes; ++line) {
    const size_t first = line * LINE_WORDS;
    const bool is_dirty = memcmp(cache + first, cache_as_loaded + first, LINE_BYTES) != 0;
    for (size_t i = first; i < first + LINE_WORDS; ++i) {
      if (is_dirty) __atomic_store_n(&memory[i], cache[i], __ATOMIC_RELEASE);
      if (reload) cache[i] = memory[i];
      cache_as_loaded[i] = cache[i];
    }
  }
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void weft_port_clean(const volatile void* begin, size_t bytes) { move_lines(begin, bytes, false); }
void weft_port_invalidate(const volatile void* begin, size_t bytes) {
  move_lines(begin, bytes, true);
}

static void start_core(void) {
  char name[16];
  snprintf(name, sizeof name, core == 0 ? "boss" : "dsp%d", (int)core - 1);
  if (!weft_core_start(cache, (uint32_t)core, name,
                       core == 0 ? WEFT_ROLE_MANAGER : WEFT_ROLE_COMPUTE))
    exit(3);
}

static void boot(void) {
  for (size_t i = 0; i < region.bytes / sizeof *cache; ++i)
    cache[i] = cache_as_loaded[i] = memory[i];
  memset(weft_cores_, 0, sizeof weft_cores_);
  memset(hangs, 0, sizeof hangs);
  is_booting = true;
  if (!weft_region_init(&region)) exit(3);
  for (core = 0; core < region.cores; ++core) start_core();
  is_booting = false;
  reset_at = now();
}

static void idle(void) {
  const uintptr_t busy = core;
  for (core = 0; core < region.cores; ++core) {
    if (!hangs[core]) weft_poll();
  }
  core = busy;
  usleep(500);
}

static void count_to(long count, long per_pause) {
  for (long i = 0; i < count; ++i) {
    {
      WEFT_SCOPE("load", "step", WEFT_INT("i", i));
    }
    if (i % per_pause == per_pause - 1) idle();
  }
}

static void count_among_interrupts(long count) {
  const struct itimerval often = {{0, 50}, {0, 50}};
  const struct itimerval never = {{0, 0}, {0, 0}};
  setitimer(ITIMER_REAL, &often, NULL);
  count_to(count, count + 1);
  setitimer(ITIMER_REAL, &never, NULL);
  WEFT_COUNTER("irq", "handled", interrupts);
}

/* Each instant is followed by the host's time at which it read the timer. */
static void tell_true_times(long milliseconds) {
  for (const int64_t end = now() + milliseconds * 1000000; now() < end; idle()) {
    WEFT_INSTANT("clock", "probe");
    WEFT_COUNTER("clock", "truth", timer_read_at);
  }
}

static void nest(long depth) {
  if (depth == 0) return;
  WEFT_SCOPE("load", "level");
  nest(depth - 1);
}

static void write_long_text(void) {
  char text[1000];
  memset(text, 'x', sizeof text - 1);
  text[sizeof text - 1] = '\0';
  WEFT_INSTANT("text", "long", WEFT_STR("first", text), WEFT_STR("second", text),
               WEFT_INT("last", 7), WEFT_STR("none", NULL));
}

static void run_task(uint64_t id, useconds_t duration) {
  const weft_task task = {id};
  weft_task_start(task);
  {
    WEFT_TASK_SCOPE(task);
    WEFT_SCOPE("op", "work");
    if (duration != 0) usleep(duration);
  }
  weft_task_finish(task);
}

static void carry_out(const char* command, long number) {
  if (strcmp(command, "tour") == 0) tour();
  if (strcmp(command, "count") == 0) count_to(number, 100);
  if (strcmp(command, "flood") == 0) count_to(number, number + 1);
  if (strcmp(command, "interrupted") == 0) count_among_interrupts(number);
  if (strcmp(command, "truth") == 0) tell_true_times(number);
  if (strcmp(command, "nest") == 0) nest(number);
  if (strcmp(command, "text") == 0) write_long_text();
  if (strcmp(command, "task") == 0) run_task((uint64_t)number, 2000);
  for (long i = 0; strcmp(command, "jobs") == 0 && i < number; ++i)
    run_task(weft_task_create("job").id, 0);
  if (strcmp(command, "behead") == 0) memset((void*)memory, 0, LINE_BYTES);
  if (strcmp(command, "restart") == 0) start_core();
  if (strcmp(command, "open") == 0 || strcmp(command, "hang") == 0) (void)WEFT_BEGIN("op", "stuck");
  if (strcmp(command, "hang") == 0) hangs[core] = true;
  if (strcmp(command, "wipe") == 0) memset((void*)memory, 0, region.bytes);
  if (strstr("wipe behead reset", command) != NULL) boot();
}

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
  region.bytes = (uint32_t)atoi(argv[2]) * 1024;
  region.cores = (uint32_t)atoi(argv[3]);
  if (argc > 4) rate += atof(argv[4]) / 1e6;
  const int file = open(argv[1], O_RDWR | O_CREAT, 0600);
  if (file < 0 || ftruncate(file, region.bytes) != 0) return 2;
  memory = mmap(NULL, region.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  region.memory = cache =
      mmap(NULL, region.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cache_as_loaded = malloc(region.bytes);
  boot();

  char path[4096];
  snprintf(path, sizeof path, "%s.do", argv[1]);
  for (;; idle()) {
    FILE* const orders = fopen(path, "r");
    if (orders == NULL) continue;
    char command[32] = "";
    long chosen = 0;
    long number = 0;
    const int fields = fscanf(orders, "%31s %ld %ld", command, &chosen, &number);
    fclose(orders);
    core = (uintptr_t)chosen;
    if (fields > 0) carry_out(command, number);
    unlink(path);
  }
}
