/* A user's own preload, which finds what it wraps by RTLD_NEXT. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

const void* OrtGetApiBase(void) {
  const void* (*next)(void) = (const void* (*)(void))dlsym(RTLD_NEXT, "OrtGetApiBase");
  fputs("wrapped\n", stderr);
  return next();
}
