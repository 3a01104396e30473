// Starts threads and children that live only briefly. Each notes the ids that /proc has for it,
// which are the recorder's as long as its pid namespace has no /proc of its own.
//
//   brood ROUNDS [wait|unshare]    wait: begins once there is a file "go", and then stays
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

enum { kThreadsAtOnce = 4 };

static void* note_ids(void* unused) {
  char link[64] = "";
  long pid = 0;
  long tid = 0;
  if (readlink("/proc/thread-self", link, sizeof link - 1) < 0 ||
      sscanf(link, "%ld/task/%ld", &pid, &tid) != 2) {
    abort();
  }
  WEFT_INSTANT("brood", "ids", WEFT_INT("pid", pid), WEFT_INT("tid", tid));
  return unused;
}

static void start_threads(void) {
  pthread_t threads[kThreadsAtOnce];
  for (int i = 0; i < kThreadsAtOnce; ++i) pthread_create(&threads[i], NULL, note_ids, NULL);
  for (int i = 0; i < kThreadsAtOnce; ++i) pthread_join(threads[i], NULL);
}

static void start_child(void) {
  if (fork() == 0) {
    note_ids(NULL);
    start_threads();
    _exit(0);
  }
  wait(NULL);
}

int main(int argc, char** argv) {
  const char* mode = argc > 2 ? argv[2] : "";
  const int waits = strcmp(mode, "wait") == 0;
  while (waits && access("go", F_OK) != 0) usleep(1000);
  note_ids(NULL);
  if (strcmp(mode, "unshare") == 0) {
    if (unshare(CLONE_NEWPID) != 0) return 1;
    start_child();
    return 0;
  }
  for (int round = atoi(argv[1]); round > 0; --round) {
    start_threads();
    start_child();
  }
  if (waits) {
    fclose(fopen("done", "w"));
    while (access("go", F_OK) == 0) usleep(1000);
  }
  return 0;
}
