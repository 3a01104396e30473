// opencl_empty_commands BATCH: for each line of input, enqueues as many empty kernels as it says,
// with a clFinish after each BATCH of them. It answers with the CPU time that took, in nanoseconds.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", status);
  std::exit(1);
}

long long process_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

}  // namespace

int main(int argc, char** argv) {
  const long batch = argc == 2 ? std::atol(argv[1]) : 0;
  if (batch <= 0) return 2;

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  const char* source = "kernel void do_nothing() {}";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "do_nothing", nullptr);

  for (long count = 0; std::scanf("%ld", &count) == 1;) {
    const long long before_ns = process_cpu_ns();
    for (long command = 1; command <= count; ++command) {
      const size_t one = 1;
      check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr));
      if (command % batch == 0 || command == count) check(clFinish(queue));
    }
    std::printf("%lld\n", process_cpu_ns() - before_ns);
    std::fflush(stdout);
  }
}
