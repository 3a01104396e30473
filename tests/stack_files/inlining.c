// Computes for a fifth of a second, in calls that -O2 inlines.
#include <time.h>

static volatile unsigned sink;

static inline unsigned mix(unsigned value) {
  sink = value;
  return value * 2654435761U + sink;
}

static inline unsigned stir(unsigned value) {
  for (int round = 0; round < 100000; ++round) value = mix(value);
  return value;
}

__attribute__((noinline)) static void plan(unsigned seed) { sink = stir(seed); }

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 5) plan(sink);
  return 0;
}
