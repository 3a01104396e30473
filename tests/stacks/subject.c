// A program that knows nothing of Weft. Each argument is a scene, and they are played in turn.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define SCENE __attribute__((noinline, noclone)) void

static int ping[2];
static int pong[2];
static pthread_barrier_t all_started;

SCENE solve(void) { burn(150); }

SCENE plan(void) { solve(); }

SCENE rest(void) { usleep(500 * 1000); }

SCENE keep_secret(void) {
  // Put together here, so that it is nowhere but on the stack.
  char secret[2048];
  for (size_t at = 0; at < sizeof secret; ++at) secret[at] = (char)("gtmsdq1^"[at % 8] + 1);
  __asm__ volatile("" : : "r"(secret) : "memory");
  solve();
  rest();
}

SCENE descend(int levels) { levels > 0 ? descend(levels - 1) : solve(); }

SCENE hold_much(void) {
  char table[100000];
  __asm__ volatile("" : : "r"(table) : "memory");
  plan();
}

SCENE read_clock(void) {
  struct timespec time;
  for (const long end = running_ms() + 150; running_ms() < end;) {
    for (int step = 0; step < 10000; ++step) clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  }
}

SCENE touch_pages(void) {
  const size_t size = 20000 * (size_t)getpagesize();
  volatile char* pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)pages, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += (size_t)getpagesize()) pages[at] = 1;
  munmap((void*)pages, size);
}

SCENE use_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) abort();
  void (*enter)(void) = NULL;
  *(void**)&enter = dlsym(plugin, "enter");
  enter();
  dlclose(plugin);
}

SCENE fork_and_plan(void) {
  if (fork() == 0) {
    plan();
    _exit(0);
  }
  wait(NULL);
}

static void* stand_in_crowd(void* last) {
  pthread_barrier_wait(&all_started);
  if (last != NULL) plan();
  return NULL;
}

SCENE crowd(void) {
  enum { kThreads = 1000 };
  static pthread_t threads[kThreads];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&all_started, NULL, kThreads);
  for (int index = 0; index < kThreads; ++index) {
    if (pthread_create(&threads[index], &small, stand_in_crowd,
                       index + 1 == kThreads ? threads : NULL) != 0)
      abort();
  }
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
}

static void* answer(void* unused) {
  for (char ball; read(ping[0], &ball, 1) == 1 && write(pong[1], &ball, 1) == 1;) {
  }
  return unused;
}

SCENE switch_often(void) {
  pthread_t partner;
  if (pipe(ping) != 0 || pipe(pong) != 0 || pthread_create(&partner, NULL, answer, NULL) != 0)
    abort();
  char ball = 0;
  for (const long end = running_ms() + 400; running_ms() < end;) {
    if (write(ping[1], &ball, 1) != 1 || read(pong[0], &ball, 1) != 1) abort();
  }
  close(ping[1]);
  pthread_join(partner, NULL);
}

static void* tile(void* unused) {
  burn(2);
  return unused;
}

SCENE own_part(void) { burn(2); }

// On one CPU, each thread takes over from the one that started it. None runs for a whole period.
SCENE short_threads(void) {
  for (int round = 0; round < 200; ++round) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, tile, NULL) != 0) abort();
    pthread_join(thread, NULL);
    own_part();
  }
}

// As a JIT does, far more often than perf's buffer can tell.
SCENE remap_code(void) {
  const size_t size = (size_t)getpagesize();
  void* page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int round = 0; round < 20000; ++round) {
    mprotect(page, size, PROT_READ | PROT_WRITE);
    mprotect(page, size, PROT_READ | PROT_EXEC);
  }
}

static void* sleep_on(void* unused) {
  pause();
  return unused;
}

SCENE start_sleepers(void) {
  pthread_t thread;
  for (int index = 0; index < 300; ++index) {
    if (pthread_create(&thread, NULL, sleep_on, NULL) != 0) abort();
  }
}

SCENE await_input(void) {
  puts("ready");
  fflush(stdout);
  getchar();
}

int main(int count, char** words) {
  for (int index = 1; index < count; ++index) {
    const char* scene = words[index];
    if (strcmp(scene, "plan") == 0) plan();
    if (strcmp(scene, "rest") == 0) rest();
    if (strcmp(scene, "secret") == 0) keep_secret();
    if (strcmp(scene, "deep") == 0) descend(5000);
    if (strcmp(scene, "large") == 0) hold_much();
    if (strcmp(scene, "clock") == 0) read_clock();
    if (strcmp(scene, "faults") == 0) touch_pages();
    if (strcmp(scene, "fork") == 0) fork_and_plan();
    if (strcmp(scene, "crowd") == 0) crowd();
    if (strcmp(scene, "switch") == 0) switch_often();
    if (strcmp(scene, "short") == 0) short_threads();
    if (strcmp(scene, "remap") == 0) remap_code();
    if (strcmp(scene, "sleepers") == 0) start_sleepers();
    if (strcmp(scene, "halt") == 0) kill(getppid(), SIGSTOP);
    if (strcmp(scene, "resume") == 0) kill(getppid(), SIGCONT);
    if (strcmp(scene, "input") == 0) await_input();
    if (strstr(scene, ".so") != NULL) use_plugin(scene);
    if (strcmp(scene, "exec") == 0) execvp(words[index + 1], words + index + 1);
  }
  return 0;
}
