/* What libraries that wrap the C library do, and a program that uses them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(WRAP_MALLOC)
void* malloc(size_t size) {
  static void* (*next)(size_t);
  if (next == NULL) next = (void* (*)(size_t))dlsym(RTLD_NEXT, "malloc");
  return next(size);
}
#elif defined(WRAP_DLSYM)
void* dlsym(void* handle, const char* name) {
  static void* (*next)(void*, const char*);
  const char* const versions[] = {"GLIBC_2.2.5", "GLIBC_2.17"};
  for (int i = 0; next == NULL && i < 2; ++i)
    next = (void* (*)(void*, const char*))dlvsym(RTLD_DEFAULT, "dlsym", versions[i]);
  puts("wrapped");
  return next(handle, name);
}
#else
int main(void) {
  void* volatile memory = malloc(1);
  printf("%d\n", memory != NULL && dlsym(RTLD_DEFAULT, "puts") != NULL);
  free(memory);
  return 0;
}
#endif
