// diff_workload PLACE KIND FRAMES [OPERATOR PERCENT]
// Runs six operators a frame, of which OPERATOR (0 to 5) does PERCENT more.
//   PLACE  thread: as slices; task: as a task's operators, on a second thread; opencl: as kernels
//   KIND   spin, sleep: for a set time; work: one chain of arithmetic; matrix: products of
//          matrices; varied: those two and sums of memory; mixed: work, spin and sleep;
//          alone: only the first operator of work
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>
#include <weft/weft.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t kOperators = 6;
constexpr std::array<const char*, kOperators> kNames = {"op0", "op1", "op2", "op3", "op4", "op5"};
/// About microseconds. The last is 4% of a frame.
using Sizes = std::array<double, kOperators>;
constexpr Sizes kSizes = {500, 350, 250, 180, 100, 60};

volatile uint64_t sink;

/// Bound by latency.
void scramble(double size) {
  uint64_t state = sink | 1;
  for (long step = 0; step < static_cast<long>(size * 600); ++step) {
    state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15;
  }
  sink = state;
}

/// Bound by the arithmetic units, which a neighbour on the same core shares.
void multiply(double size) {
  constexpr size_t kSide = 32;
  static std::vector<float> left(kSide * kSide, 0.5F), right(left), product(left);
  for (size_t row = 0; row < static_cast<size_t>(size * 2); ++row) {
    const size_t start = row % kSide * kSide;
    for (size_t inner = 0; inner < kSide; ++inner) {
      for (size_t column = 0; column < kSide; ++column) {
        product[start + column] += left[start + inner] * right[inner * kSide + column];
      }
    }
  }
  sink = static_cast<uint64_t>(product[0]);
}

/// Bound by the caches.
void sum_memory(double size) {
  constexpr ptrdiff_t kPart = 512;
  constexpr long kParts = 512;
  static const std::vector<uint64_t> words(kPart * kParts, 3);
  for (long part = 0; part < static_cast<long>(size * 5); ++part) {
    const auto first = words.begin() + part % kParts * kPart;
    sink = std::accumulate(first, first + kPart, uint64_t{0});
  }
}

void spin(double size) {
  const uint64_t end = weft_now_ns() + static_cast<uint64_t>(size * 1000);
  while (weft_now_ns() < end) continue;
}

/// Twice as long as the others, less the 50 µs by which Linux overshoots.
void nap(double size) { usleep(static_cast<useconds_t>(2 * size - 50)); }

using Operators = std::vector<void (*)(double)>;

const std::map<std::string, Operators> kKinds = {
    {"spin", Operators(kOperators, spin)},
    {"sleep", Operators(kOperators, nap)},
    {"work", Operators(kOperators, scramble)},
    {"matrix", Operators(kOperators, multiply)},
    {"varied", {scramble, multiply, sum_memory, scramble, multiply, sum_memory}},
    {"mixed", {scramble, spin, nap, spin, nap, scramble}},
    {"alone", {scramble}}};

void run_operators(const Operators& operators, const Sizes& sizes) {
  for (size_t index = 0; index < operators.size(); ++index) {
    WEFT_SCOPE_DYNAMIC("operator", kNames[index]);
    operators[index](sizes[index]);
  }
}

void run_frames(long frames, const std::function<void()>& infer) {
  const weft_stream stream = weft_stream_open("camera", 10'000'000);
  for (long number = 0; number < frames; ++number) {
    const weft_frame frame = weft_frame_begin(stream, static_cast<uint64_t>(number));
    {
      WEFT_FRAME_SCOPE(frame);
      WEFT_SCOPE("stage", "infer");
      infer();
    }
    weft_frame_end(frame);
  }
}

void run_as_tasks(long frames, const std::function<void()>& operators) {
  const weft_device device = weft_device_open("npu");
  const weft_engine engine = weft_engine_open(device, "core0");
  std::binary_semaphore submitted(0), finished(0);
  weft_task task{};
  const std::jthread worker([&] {
    for (long number = 0; number < frames; ++number) {
      submitted.acquire();
      weft_task_start(task, engine);
      {
        WEFT_TASK_SCOPE(task);
        operators();
      }
      weft_task_finish(task, engine);
      finished.release();
    }
  });
  run_frames(frames, [&] {
    task = weft_task_create("network");
    weft_task_submit(task, device);
    submitted.release();
    weft_task_wait(task);
    finished.acquire();
    weft_task_done(task);
    weft_task_release(task);
  });
}

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "diff_workload: OpenCL error %d\n", status);
  std::exit(1);
}

void run_as_kernels(long frames, const Sizes& sizes) {
  std::string source;
  for (const char* name : kNames) {
    source += std::string("kernel void ") + name + R"((global uint* words, int steps) {
      uint state = words[get_global_id(0)] | 1;
      for (int step = 0; step < steps; ++step) state = (state ^ (state >> 15)) * 0x9e3779b1u;
      words[get_global_id(0)] = state;
    })";
  }
  constexpr size_t kItems = 16;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  cl_mem words = clCreateBuffer(context, 0, kItems * sizeof(cl_uint), nullptr, &status);
  const char* text = source.c_str();
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, &status);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));

  std::array<cl_kernel, kOperators> kernels{};
  for (size_t index = 0; index < kOperators; ++index) {
    const auto steps = static_cast<cl_int>(sizes[index] * 40);
    kernels[index] = clCreateKernel(program, kNames[index], &status);
    check(clSetKernelArg(kernels[index], 0, sizeof(cl_mem), static_cast<const void*>(&words)));
    check(clSetKernelArg(kernels[index], 1, sizeof(steps), &steps));
  }
  run_frames(frames, [&] {
    for (cl_kernel kernel : kernels) {
      check(
          clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kItems, &kItems, 0, nullptr, nullptr));
    }
    check(clFinish(queue));
  });
}

}  // namespace

int main(int argc, char** argv) {
  if ((argc != 4 && argc != 6) || !kKinds.contains(argv[2])) {
    std::fputs("usage: diff_workload PLACE KIND FRAMES [OPERATOR PERCENT]\n", stderr);
    return 2;
  }
  const std::string place = argv[1];
  const std::string kind = argv[2];
  const long frames = std::atol(argv[3]);
  Sizes sizes = kSizes;
  if (argc == 6) sizes.at(std::strtoul(argv[4], nullptr, 10)) *= 1 + std::atof(argv[5]) / 100;
  const auto operators = [&] { run_operators(kKinds.at(kind), sizes); };
  if (place == "opencl") {
    run_as_kernels(frames, sizes);
  } else if (place == "task") {
    run_as_tasks(frames, operators);
  } else {
    run_frames(frames, operators);
  }
}
