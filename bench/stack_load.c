// What bench/stacks records. Each way prints one figure.
//
//   compute SECONDS   ns that were taken from a busy loop in short breaks, as by interrupts
//   switch SECONDS    mean ns for two threads on one CPU to hand a byte back and forth
//   frames SECONDS    CPU ns that five threads need to pass on 30 frames a second, less their work
//   faults SECONDS    mean ns for a page fault
//   cpu FILE CMD...   writes the CPU ns of CMD and its children to FILE
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kStages = 4, kStageWorkNs = 2000000, kLongestBreakNs = 100000 };

static int pipes[kStages + 1][2];

static int64_t read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

// Returns the time that it lost. A longer break is another thread's turn, or the host's.
static int64_t spin(int64_t duration, int64_t* worked) {
  int64_t lost = 0;
  for (int64_t last = now(), end = last + duration; last < end;) {
    const int64_t step = now() - last;
    last += step;
    if (step < 500) {
      *worked += step;
    } else if (step < kLongestBreakNs) {
      lost += step;
    }
  }
  return lost;
}

// Twenty frames and 16 kB deep, so that a sample copies and unwinds all that it can.
__attribute__((noinline)) static int64_t spin_below(int levels, int64_t duration, int64_t* worked) {
  char frame[700];
  const int64_t lost =
      levels > 0 ? spin_below(levels - 1, duration, worked) : spin(duration, worked);
  __asm__ volatile("" : : "r"(frame) : "memory");
  return lost;
}

static void pass(int stage) {
  if (write(pipes[stage][1], "", 1) != 1) abort();
}

static int receive(int stage) {
  char byte;
  return read(pipes[stage][0], &byte, 1) == 1;
}

static int64_t stage_work[kStages];
static int64_t work_per_frame;

static void* run_stage(void* argument) {
  const int stage = (int)(intptr_t)argument;
  while (receive(stage)) {
    if (work_per_frame != 0) spin_below(20, work_per_frame, &stage_work[stage]);
    pass(stage + 1);
  }
  return NULL;
}

static void start_stages(int stages) {
  for (int stage = 0; stage <= stages; ++stage) {
    if (pipe(pipes[stage]) != 0) abort();
  }
  for (intptr_t stage = 0; stage < stages; ++stage) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_stage, (void*)stage) != 0) abort();
  }
}

static int64_t switch_for(int64_t duration) {
  cpu_set_t one = {0};
  CPU_SET((size_t)sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  start_stages(1);
  int64_t rounds = 0;
  for (const int64_t end = now() + duration; rounds == 0 || now() < end; ++rounds) {
    pass(0);
    receive(1);
  }
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) / rounds;
}

static int64_t pass_frames_for(int64_t duration) {
  work_per_frame = kStageWorkNs;
  start_stages(kStages);
  for (const int64_t end = now() + duration; now() < end; usleep(25000)) {
    pass(0);
    receive(kStages);
  }
  int64_t rest = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  for (int stage = 0; stage < kStages; ++stage) rest -= stage_work[stage];
  return rest;
}

static int64_t fault_for(int64_t duration) {
  const size_t page = (size_t)getpagesize();
  const size_t size = 256 * page;
  volatile char* pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int64_t faults = 0;
  for (const int64_t end = now() + duration; faults == 0 || now() < end; faults += 256) {
    for (size_t at = 0; at < size; at += page) pages[at] = 1;
    madvise((void*)pages, size, MADV_DONTNEED);
  }
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) / faults;
}

static int64_t ns_of(struct timeval time) {
  return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

static int measure_command(const char* path, char** command) {
  const pid_t child = fork();
  if (child == 0) _exit(execvp(command[0], command));
  int status = 0;
  struct rusage usage;
  FILE* file = wait4(child, &status, 0, &usage) == child ? fopen(path, "w") : NULL;
  if (file == NULL) return 1;
  fprintf(file, "%lld\n", (long long)ns_of(usage.ru_utime) + ns_of(usage.ru_stime));
  return fclose(file) != 0 || status != 0;
}

int main(int count, char** words) {
  if (count < 3) return 2;
  if (strcmp(words[1], "cpu") == 0) return measure_command(words[2], words + 3);
  const int64_t duration = (int64_t)(strtod(words[2], NULL) * 1e9);
  int64_t worked = 0;
  const int64_t figure = strcmp(words[1], "switch") == 0   ? switch_for(duration)
                         : strcmp(words[1], "frames") == 0 ? pass_frames_for(duration)
                         : strcmp(words[1], "faults") == 0 ? fault_for(duration)
                                                           : spin_below(20, duration, &worked);
  printf("%lld\n", (long long)figure);
  return 0;
}
