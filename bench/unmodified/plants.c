#include "plants.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { kNone = -1, kTypes = kHog + 1 };
static const int64_t kMs = 1000000;
// Each plant begins somewhere in the first kSpreadMs of a slot. `run` knows the length of a slot.
enum { kSlotMs = 420, kSpreadMs = 230 };

static const struct {
  const char* name;
  const char* kinds;
} kTruths[kTypes] = {
    [kRareFunction] = {"rare function", "compute"},
    [kLongerFunction] = {"longer function", "compute"},
    [kPageFaults] = {"page faults", "page_fault"},
    [kSpinLock] = {"spin lock", "compute"},
    [kAllocator] = {"allocator", "compute"},
    [kBlockedWrite] = {"blocked write", "sleep io"},
    [kMutex] = {"mutex", "compute"},
    [kHog] = {"hog", "preempted"},
};

// What other threads, and forked children, see.
static struct Shared {
  atomic_int type;
  _Atomic int64_t until;
  sem_t announced[kTypes];
}* shared;

static struct {
  const struct Plant* plants;
  size_t count;
  size_t first;
  unsigned schedule_seed;
  unsigned work_seed;
  int left;
  int64_t slot;
  int64_t due;
  int64_t length;
  int64_t begin;
  int64_t tail;
} run;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000 * kMs + time.tv_nsec;
}

static void sleep_until(int64_t ns) {
  const struct timespec time = {(time_t)(ns / (1000 * kMs)), (long)(ns % (1000 * kMs))};
  clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &time, NULL);
}

static int draw(unsigned* seed, int low, int high) { return low + rand_r(seed) % (high - low + 1); }

static const struct Plant* next_plant(void) {
  return &run.plants[(run.first + (size_t)run.left) % run.count];
}

static void schedule(void) {
  run.due = run.slot + (run.left > 0 ? draw(&run.schedule_seed, 0, kSpreadMs) * kMs : run.tail);
  run.length = draw(&run.schedule_seed, 20, 57) * kMs;
  run.slot += kSlotMs * kMs;
}

void plants_open(int argc, char** argv, const struct Plant* plants, size_t count) {
  if (argc != 5) {
    fprintf(stderr, "usage: %s SEED PLANTS LEAD_MS TAIL_MS\n", argv[0]);
    exit(2);
  }
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "mmap");
  shared->type = kNone;
  for (int type = 0; type < kTypes; ++type) sem_init(&shared->announced[type], 0, 0);
  run.plants = plants;
  run.count = count;
  run.work_seed = run.schedule_seed = (unsigned)atoi(argv[1]);
  run.first = (size_t)rand_r(&run.schedule_seed);
  run.left = atoi(argv[2]);
  run.slot = now() + atoi(argv[3]) * kMs;
  run.tail = atoi(argv[4]) * kMs;
  schedule();
}

bool plants_next_frame(void) {
  if (now() < run.due) return true;
  if (run.left <= 0) return false;
  shared->until = INT64_MAX;
  shared->type = (int)next_plant()->type;
  sem_post(&shared->announced[next_plant()->type]);
  return true;
}

void plants_sleep(void) { sleep_until(run.due); }

bool plant_begin(enum PlantType type) {
  if (shared->type != (int)type) return false;
  run.begin = now();
  shared->until = run.begin + run.length;
  return true;
}

bool plant_lasts(enum PlantType type) { return shared->type == (int)type && now() < shared->until; }

void plant_end(enum PlantType type) {
  if (shared->type != (int)type) return;
  const int64_t end = now();
  shared->type = kNone;
  if (end - run.begin < 20 * kMs) return;
  dprintf(STDOUT_FILENO,
          "{\"plant\":\"%s\",\"ts\":%" PRId64 ",\"end_ts\":%" PRId64
          ",\"kinds\":\"%s\",\"functions\":\"%s\"}\n",
          kTruths[type].name, run.begin, end, kTruths[type].kinds, next_plant()->functions);
  --run.left;
  schedule();
}

void plant_await(enum PlantType type) { sem_wait(&shared->announced[type]); }

void plant_sleep(enum PlantType type) {
  while (plant_lasts(type)) {
    const int64_t until = shared->until;
    sleep_until(until == INT64_MAX ? now() + 20 * kMs : until);
  }
}

void plant_read_pipe(int fd) {
  char block[16384];
  while (read(fd, block, sizeof block) > 0) {
    if (shared->until != INT64_MAX) plant_sleep(kBlockedWrite);
  }
}

int vary(int low, int high) { return draw(&run.work_seed, low, high); }

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  perror(what);
  exit(1);
}
