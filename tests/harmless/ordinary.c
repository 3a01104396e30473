/* `ordinary STEP[:VALUE]...` does what programs do, one step after another. `(` forks a child that
 * does the steps up to the next `)`, and `(:N` that many. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include "sandbox.h"

static void check(bool condition) {
  if (!condition) _exit(3);
}

static void say(const char* line) {
  check(write(STDOUT_FILENO, line, strlen(line)) >= 0 && write(STDOUT_FILENO, "\n", 1) == 1);
}

static void write_scopes(long count) {
  for (long i = 0; i < count; ++i) {
    WEFT_SCOPE("t", "work");
  }
}

static pthread_barrier_t named;

/* Its name begins with how it gets that: by itself, by prctl, from its parent, or not at all. */
static void* run_thread(void* text) {
  const char* name = text;
  write_scopes(1);
  if (*name == 's') check(pthread_setname_np(pthread_self(), name) == 0);
  if (*name == 'p') check(prctl(PR_SET_NAME, name) == 0);
  pthread_barrier_wait(&named);
  return NULL;
}

static void start_thread(const char* name) {
  pthread_t thread;
  pthread_barrier_init(&named, NULL, 2);
  check(pthread_create(&thread, NULL, run_thread, (void*)name) == 0);
  if (*name == 'o') check(pthread_setname_np(thread, name) == 0);
  pthread_barrier_wait(&named);
  pthread_join(thread, NULL);
}

static void use_shared_memory(size_t bytes) {
  const int file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
  check(file >= 0 && ftruncate(file, (off_t)bytes) == 0);
  char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  check(memory != MAP_FAILED);
  memset(memory, 1, bytes);
}

static void use_heap(size_t bytes) {
  static char* volatile memory;
  memory = malloc(bytes);
  check(memory != NULL);
  memset(memory, 1, bytes);
}

static pthread_mutex_t* robust;

/* The first call makes it, in memory that children share. */
static void hold_robust_mutex(void) {
  if (robust != NULL) {
    check(pthread_mutex_lock(robust) == 0);
    return;
  }
  robust = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                -1, 0);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  check(robust != MAP_FAILED && pthread_mutex_init(robust, &attributes) == 0);
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

static void await_children(void) {
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) say("a child failed");
  }
}

static bool is(const char* step, const char* name) {
  const size_t length = strlen(name);
  return strncmp(step, name, length) == 0 && (step[length] == ':' || step[length] == '\0');
}

static void take_step(const char* step, const char* value, long number) {
  if (is(step, "scopes")) write_scopes(number);
  if (is(step, "mark")) WEFT_INSTANT_DYNAMIC("t", value);
  if (is(step, "counter")) WEFT_COUNTER("t", "level", number);
  if (is(step, "off") || is(step, "on")) weft_category_enable("t", is(step, "on"));
  if (is(step, "pause")) weft_stop();
  if (is(step, "trigger")) weft_trigger("asked");
  if (is(step, "snapshot")) weft_snapshot();
  if (is(step, "missed")) weft_events_missed(weft_now_ns(), weft_now_ns());
  if (is(step, "defer")) weft_deferral_begin();
  if (is(step, "deliver")) weft_deferral_end();
  if (is(step, "thread")) start_thread(value);
  if (is(step, "rename")) check(syscall(SYS_prctl, PR_SET_NAME, value) == 0);
  if (is(step, "heap")) use_heap((size_t)number << 20);
  if (is(step, "shared")) use_shared_memory((size_t)number << 20);
  if (is(step, "sandbox")) enter_sandbox(strcmp(value, "unseen") != 0, strcmp(value, "tight") != 0);
  if (is(step, "no_privileges")) check(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
  if (is(step, "no_sockets")) forbid_sockets();
  if (is(step, "strict")) check(prctl(PR_SET_SECCOMP, 1L, 0L, 0L, 0L) == 0);
  if (is(step, "end_thread")) syscall(SYS_exit, 0);
  if (is(step, "hold")) hold_robust_mutex();
  if (is(step, "inherit")) say(pthread_mutex_trylock(robust) == EOWNERDEAD ? "inherited" : "stuck");
  if (is(step, "chroot")) check(chroot(value) == 0 && chdir("/") == 0);
  if (is(step, "namespace")) check(unshare(CLONE_NEWPID) == 0);
  if (is(step, "say")) say(value);
  if (is(step, "touch")) close(open(value, O_WRONLY | O_CREAT, 0644));
  if (is(step, "shell")) check(system(value) == 0);
  if (is(step, "wait")) await_children();
  if (is(step, "kill")) raise(SIGKILL);
  if (is(step, "quit")) _exit(0);
  while (is(step, "idle") && access(value, F_OK) != 0) usleep(2000);
  if (is(step, "faults")) {
    const long before = page_faults();
    write_scopes(number);
    say(page_faults() - before < 16 ? "few faults" : "many faults");
  }
}

int main(int count, char** steps) {
  for (int at = 1; at < count; ++at) {
    const char* step = steps[at];
    const char* value = strchr(step, ':') != NULL ? strchr(step, ':') + 1 : "1";
    if (is(step, ")")) break;
    if (is(step, "exec")) check(execv(value, steps + at) == 0);
    take_step(step, value, atol(value));
    if (!is(step, "(") && !is(step, "each(")) continue;
    /* `each(:N` waits for one child before it forks the next. */
    pid_t child = 1;
    for (long left = atol(value); left > 0 && child != 0; --left) {
      check((child = fork()) >= 0);
      if (child != 0 && is(step, "each(")) await_children();
    }
    while (child != 0 && at < count && !is(steps[at], ")")) ++at;
  }
  return 0;
}
