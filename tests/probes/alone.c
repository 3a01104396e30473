// A program that can neither load a library nor start another, so all its functions are known.
#include <stdio.h>

static inline __attribute__((always_inline)) int always_folded(int value) { return value * 3; }

__attribute__((noinline)) int rebuild_tree(int value) { return always_folded(value) + 1; }

int main(int count, char** words) {
  printf("%s %d\n", words[count - 1], rebuild_tree(count));
  return 0;
}
