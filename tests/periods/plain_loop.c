// A loop of 10 ms that knows nothing of Weft. Its 60th frame computes for 300 ms.
#include <time.h>

static long long ns_of(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void) {
  const struct timespec period = {0, 10000000};
  for (int frame = 0; frame < 100; ++frame) {
    nanosleep(&period, NULL);
    const long long end = ns_of(CLOCK_THREAD_CPUTIME_ID) + (frame == 60 ? 300000000 : 300000);
    while (ns_of(CLOCK_THREAD_CPUTIME_ID) < end) {
    }
  }
  return 0;
}
