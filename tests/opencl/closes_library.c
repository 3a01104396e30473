/* opencl_closes_library: closes libOpenCL.so after a command that it never waits for, and exits. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

int main(void) {
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW);
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  CALL(clGetPlatformIDs, 1, &platform, NULL);
  CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = CALL(clCreateCommandQueue, context, device, 0, NULL);
  cl_mem buffer = CALL(clCreateBuffer, context, 0, 1, NULL, NULL);

  /* The driver's own clFinish, which no layer sees. */
  const cl_icd_dispatch* driver = *(cl_icd_dispatch**)context;
  const char zero = 0;
  printf("%d", CALL(clEnqueueFillBuffer, queue, buffer, &zero, 1, 0, 1, 0, NULL, NULL));
  printf(" %d", driver->clFinish(queue));
  printf(" %d\n", dlclose(library));
}
