/* A vendor's own OpenCL library, which knows no layers. PoCL does its work. With -DINNER=PATH it
 * is a shim instead, which passes each call to that library. */
#define _GNU_SOURCE
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "adapters/opencl/functions.h"

#ifdef INNER
#define TARGET(function) dlsym(dlopen(INNER, RTLD_LAZY), #function)
#else
#define TARGET(function) (void*)pocl()->function
static const cl_icd_dispatch* pocl(void) {
  static const cl_icd_dispatch* table;
  if (table != NULL) return table;
  const cl_api_clGetExtensionFunctionAddress address_of =
      dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
  const cl_api_clGetPlatformIDs get_platforms = address_of("clIcdGetPlatformIDsKHR");
  cl_platform_id platform = NULL;
  get_platforms(1, &platform, NULL);
  table = *(const cl_icd_dispatch**)platform;
  return table;
}
#endif

/* A driver may call its own exports, by name or by dlsym. */
static void flush_before_finish(const char* function, cl_command_queue queue) {
#ifndef INNER
  if (strcmp(function, "clFinish") != 0) return;
  const cl_api_clFlush flush = dlsym(RTLD_DEFAULT, "clFlush");
  flush(queue);
  clFlush(queue);
#endif
}

/* No function takes more than 14 integers and pointers, and passing on too many does no harm. */
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
#define EXPORT(function)                                       \
  intptr_t own_##function(WORDS(intptr_t)) __asm__(#function); \
  intptr_t own_##function(WORDS(intptr_t)) {                   \
    intptr_t (*target)(WORDS(intptr_t)) = TARGET(function);    \
    flush_before_finish(#function, (cl_command_queue)a);       \
    return target(WORDS());                                    \
  }
WEFT_OPENCL_FUNCTIONS(EXPORT)
