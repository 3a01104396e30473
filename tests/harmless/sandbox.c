#define _GNU_SOURCE
#include "sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reading the time is a call only on a machine whose timer the kernel keeps to itself. */
static const int kAlways[] = {SYS_write, SYS_exit_group, SYS_clock_gettime,
                              SYS_clone, SYS_wait4,      SYS_set_robust_list};
static const int kForThreads[] = {SYS_futex,  SYS_clone3,    SYS_mmap,         SYS_mprotect,
                                  SYS_munmap, SYS_brk,       SYS_madvise,      SYS_rseq,
                                  SYS_exit,   SYS_getrandom, SYS_rt_sigaction, SYS_rt_sigprocmask};

static struct sock_filter rules[64];
static unsigned short count;

static void add_rule(int call, unsigned verdict) {
  if (count == 0) {
    rules[count++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  }
  rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)call, 0, 1);
  rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict);
}

static void install(bool openly, unsigned verdict_for_the_rest) {
  rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict_for_the_rest);
  const struct sock_fprog filter = {count, rules};
  const bool failed = openly ? prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
                                   prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter) != 0
                             : syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
                                   syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0L, &filter) != 0;
  if (failed) abort();
}

void enter_sandbox(bool openly, bool has_threads) {
  for (size_t i = 0; i < sizeof kAlways / sizeof *kAlways; ++i)
    add_rule(kAlways[i], SECCOMP_RET_ALLOW);
  for (size_t i = 0; has_threads && i < sizeof kForThreads / sizeof *kForThreads; ++i)
    add_rule(kForThreads[i], SECCOMP_RET_ALLOW);
  install(openly, SECCOMP_RET_KILL_PROCESS);
}

void forbid_sockets(void) {
  add_rule(SYS_socket, SECCOMP_RET_KILL_PROCESS);
  install(true, SECCOMP_RET_ALLOW);
}
