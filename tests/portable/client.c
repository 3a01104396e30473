/* Fills an OpenCL buffer three times, and reads it. With -DBY_DLSYM it takes the functions from
 * the last of the libraries that it is given, as inference frameworks do. With -DAS_PLUGIN it does
 * its work while it is being loaded. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BY_DLSYM
static void* library;
#define CL(function) ((__typeof__(&cl##function))dlsym(library, "cl" #function))
#elif defined(BY_ADDRESS)
#define CL(function) (*(__typeof__(&cl##function) volatile[]){cl##function})
#else
#define CL(function) cl##function
#endif

static void check(cl_int status) {
  if (status != CL_SUCCESS) exit(1);
}

#ifdef AS_PLUGIN
__attribute__((constructor))
#endif
static void
work(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  check(CL(GetPlatformIDs)(1, &platform, NULL));
  check(CL(GetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = CL(CreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = CL(CreateCommandQueue)(context, device, 0, NULL);
  int value = 0;
  cl_mem buffer = CL(CreateBuffer)(context, 0, sizeof value, NULL, NULL);
  for (int i = 1; i <= 3; ++i) {
    check(CL(EnqueueFillBuffer)(queue, buffer, &i, sizeof i, 0, sizeof value, 0, NULL, NULL));
  }
  check(CL(EnqueueReadBuffer)(queue, buffer, CL_FALSE, 0, sizeof value, &value, 0, NULL, NULL));
  check(CL(Finish)(queue));
  cl_command_queue_properties flags = 0;
  check(CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
  printf("value %d, queue flags %d\n", value, (int)flags);
}

#ifdef BY_DLSYM
/* "-" stands for the global scope, which then has the library before it. */
int main(int argc, char** argv) {
  const int is_global = *argv[argc - 1] == '-';
  for (int i = 1; i < argc - is_global; ++i) {
    if (library != NULL) dlclose(library);
    library = dlopen(argv[i], RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
    cl_uint platforms = 0;
    check(CL(GetPlatformIDs)(0, NULL, &platforms));
    if (dlerror() != NULL) return 2;
  }
  if (is_global) library = RTLD_DEFAULT;
  work();
}
#elif !defined(AS_PLUGIN)
int main(void) { work(); }
#endif
