/* A program without the runtime. It prints what it can tell of its surroundings. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#ifdef OWN_ASAN_OPTIONS
const char* __asan_default_options(void) { return "detect_leaks=0"; }
#endif

int main(void) {
#ifndef STATIC
  const void* runtime = dlsym(RTLD_DEFAULT, "OrtGetApiBase");
  printf("runtime: %d, error: %d\n", runtime != NULL, dlerror() != NULL);
  printf("libweft: %d\n", dlopen("libweft.so.0", RTLD_LAZY | RTLD_NOLOAD) != NULL);
#endif
  return 0;
}
