/* Allows itself next to nothing, and then runs `ordinary` from a library. So the C library's prctl
 * comes before that of libweft. */
#include <seccomp.h>

int take_steps(int count, char** steps);

int main(int count, char** steps) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 0);
  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clock_gettime), 0);
  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0);
  return seccomp_load(filter) == 0 ? take_steps(count, steps) : 1;
}
