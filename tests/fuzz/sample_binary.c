// The seed of the target `binary`: a small library with symbols, lines and an inlined call.
static inline int squared(int value) { return value * value; }

__attribute__((noinline)) int leaf(const volatile int* value) { return squared(*value); }

int caller(int count) {
  volatile int values[count + 1];
  values[0] = count;
  return leaf(values) + leaf(values) + 1;
}
