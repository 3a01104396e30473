/* Runs `ordinary` from a library. */
#include <dlfcn.h>

int take_steps(int count, char** steps);

int main(int count, char** steps) {
#ifdef LIBRARY
  return ((int (*)(int, char**))dlsym(dlopen(LIBRARY, RTLD_NOW), "take_steps"))(count, steps);
#else
  return take_steps(count, steps);
#endif
}
