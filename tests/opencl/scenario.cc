// opencl_scenario NAME: plain OpenCL programs, which know nothing of Weft.
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <source_location>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr size_t kBufferBytes = 4096;

cl_device_id device;
cl_context context;
thread_local cl_mem buffer;

void check(cl_int status, std::source_location where = std::source_location::current()) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d at line %u\n", status, where.line());
  std::exit(1);
}

cl_command_queue new_queue(cl_command_queue_properties flags = 0) {
  return clCreateCommandQueue(context, device, flags, nullptr);
}

cl_mem new_buffer() { return clCreateBuffer(context, 0, kBufferBytes, nullptr, nullptr); }

cl_kernel new_kernel() {
  const char* source = "kernel void bump(global int* n) { atomic_inc(n); }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "bump", nullptr);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)));
  return kernel;
}

// A cheap command, which tests know by its size.
cl_event fill(cl_command_queue queue, size_t bytes, const std::vector<cl_event>& after = {}) {
  const char zero = 0;
  cl_event event = nullptr;
  check(clEnqueueFillBuffer(queue, buffer, &zero, 1, 0, bytes, after.size(),
                            after.empty() ? nullptr : after.data(), &event));
  return event;
}

cl_int status_of(cl_event event) {
  cl_int status = 0;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status;
}

// Calls through this are hidden from layers, like those through an extension's pointers.
const cl_icd_dispatch& driver() { return **reinterpret_cast<cl_icd_dispatch**>(context); }

// `gate` holds the command back until the callback is set, which then comes after any layer's.
void open_and_await_callback(cl_event gate, cl_event command,
                             cl_api_clSetEventCallback set_callback) {
  std::promise<void> called;
  std::future<void> call = called.get_future();
  const auto callback = [](cl_event, cl_int, void* promise) {
    std::promise<void>(std::move(*static_cast<std::promise<void>*>(promise))).set_value();
  };
  check(set_callback(command, CL_COMPLETE, callback, &called));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  call.wait();
}

void fill_until_called_back(cl_command_queue queue, size_t bytes,
                            cl_api_clSetEventCallback set_callback) {
  cl_event gate = clCreateUserEvent(context, nullptr);
  open_and_await_callback(gate, fill(queue, bytes, {gate}), set_callback);
}

#define ALONE 0, nullptr, nullptr  // no wait list and no event

void every_command() {
  cl_command_queue queue = new_queue();
  cl_kernel kernel = new_kernel();
  cl_mem other = new_buffer();
  std::array<int, kBufferBytes / sizeof(int)> host{100};
  const size_t origin[] = {0, 0, 0};
  const size_t region[] = {4, 3, 1};
  const size_t global[] = {8, 4};
  const size_t local[] = {2, 1};

  check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 16, host.data(), ALONE));
  check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global, local, ALONE));
  check(clEnqueueTask(queue, kernel, ALONE));
  check(clEnqueueNativeKernel(queue, [](void*) {}, host.data(), 4, 0, nullptr, nullptr, ALONE));
  check(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 20, ALONE));
  check(clEnqueueReadBuffer(queue, other, CL_TRUE, 0, 24, host.data(), ALONE));
  std::printf("%d\n", host[0]);
  check(clEnqueueFillBuffer(queue, other, host.data(), 4, 0, 28, ALONE));
  void* mapped = clEnqueueMapBuffer(queue, other, CL_TRUE, CL_MAP_READ, 0, 32, ALONE, nullptr);
  std::printf("%d\n", static_cast<int*>(mapped)[6]);
  check(clEnqueueUnmapMemObject(queue, other, mapped, ALONE));
  check(clEnqueueMigrateMemObjects(queue, 1, &other, 0, ALONE));
  check(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0,
                                 host.data(), ALONE));
  check(clEnqueueCopyBufferRect(queue, buffer, other, origin, origin, region, 0, 0, 0, 0, ALONE));
  check(clEnqueueReadBufferRect(queue, other, CL_TRUE, origin, origin, region, 0, 0, 0, 0,
                                host.data(), ALONE));

  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  cl_mem image = clCreateImage2D(context, 0, &format, 8, 8, 0, nullptr, nullptr);
  cl_mem copy = clCreateImage2D(context, 0, &format, 8, 8, 0, nullptr, nullptr);
  check(clEnqueueFillImage(queue, image, host.data(), origin, region, ALONE));
  check(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host.data(), ALONE));
  check(clEnqueueCopyImage(queue, image, copy, origin, origin, region, ALONE));
  check(clEnqueueCopyImageToBuffer(queue, copy, other, origin, region, 0, ALONE));
  check(clEnqueueCopyBufferToImage(queue, other, image, 0, origin, region, ALONE));
  check(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, host.data(), ALONE));
  size_t pitch = 0;
  cl_int status = -1;
  mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch, nullptr,
                             ALONE, &status);
  check(status);
  check(clEnqueueUnmapMemObject(queue, image, mapped, ALONE));

  void* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0);
  const void* migrated = shared;
  const size_t migrated_bytes = 256;
  check(clEnqueueSVMMemFill(queue, shared, host.data(), 4, 64, ALONE));
  check(clEnqueueSVMMemcpy(queue, CL_TRUE, host.data(), shared, 60, ALONE));
  check(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 56, ALONE));
  check(clEnqueueSVMUnmap(queue, shared, ALONE));
  check(clEnqueueSVMMigrateMem(queue, 1, &migrated, &migrated_bytes, 0, ALONE));
  check(clEnqueueSVMFree(queue, 1, &shared, nullptr, nullptr, ALONE));
  check(clFinish(queue));
}

void print_what_shows(cl_command_queue queue) {
  for (const cl_command_queue_info name : {CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY}) {
    std::array<unsigned long long, 4> words{};
    size_t size = 99;
    const cl_int status = clGetCommandQueueInfo(queue, name, sizeof words, words.data(), &size);
    std::printf("query %d, %zu bytes: %llx %llx %llx; with no room %d\n", status, size, words[0],
                words[1], words[2], clGetCommandQueueInfo(queue, name, 1, words.data(), nullptr));
  }
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event command = fill(queue, 1, {gate});
  cl_event marker = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  cl_uint references = 0;
  check(clGetEventInfo(command, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, nullptr));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
  check(clReleaseCommandQueue(queue));
  for (cl_event event : {command, marker}) {
    cl_ulong end = 0;
    std::printf("profiling %d, ", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END,
                                                          sizeof end, &end, nullptr));
  }
  std::printf("references %u\n", references);
}

void queries() {
  print_what_shows(new_queue());
  print_what_shows(new_queue(CL_QUEUE_PROFILING_ENABLE));
  print_what_shows(clCreateCommandQueueWithProperties(context, device, nullptr, nullptr));
  for (const cl_queue_properties flags :
       {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE}) {
    const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, flags, 0};
    print_what_shows(clCreateCommandQueueWithProperties(context, device, list, nullptr));
  }
}

void mistakes() {
  const auto report = [](cl_int status) {
    std::printf("%d, errno %d\n", status, errno);
    errno = EDOM;
  };
  cl_command_queue queue = new_queue();
  cl_kernel kernel = new_kernel();
  char byte = 0;
  cl_event untouched = nullptr;
  cl_int status = 0;
  const cl_queue_properties unknown[] = {0x7777, 1, 0};
  errno = EDOM;
  clCreateCommandQueueWithProperties(context, device, unknown, &status);
  report(status);
  clCreateCommandQueue(context, nullptr, 0, &status);
  report(status);
  report(
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, kBufferBytes, 1, &byte, 0, nullptr, &untouched));
  report(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, &byte, 3, nullptr, nullptr));
  report(clEnqueueReadBuffer(nullptr, buffer, CL_TRUE, 0, 1, &byte, ALONE));
  report(clEnqueueReadImage(queue, nullptr, CL_TRUE, nullptr, nullptr, 0, 0, &byte, ALONE));
  report(clEnqueueNDRangeKernel(queue, kernel, 7, nullptr, nullptr, nullptr, ALONE));
  clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, kBufferBytes, 1, ALONE, &status);
  report(status);
  report(clWaitForEvents(0, nullptr));
  report(clFinish(nullptr));
  report(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, &byte, ALONE));
  std::printf("%d\n", untouched == nullptr);
}

void in_order_dependencies() {
  cl_command_queue first = new_queue();
  cl_command_queue second = new_queue();
  fill(first, 1);
  cl_event two = fill(first, 2);
  fill(second, 3, {two});
  cl_event marker = nullptr;
  check(clEnqueueMarker(second, &marker));
  fill(first, 4, {marker});
  cl_event five = fill(second, 5);
  check(clEnqueueBarrierWithWaitList(first, 1, &five, nullptr));
  fill(first, 6);
  fill(first, 7);
  check(clFinish(first));
}

void out_of_order_dependencies() {
  cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event one = fill(queue, 1);
  fill(queue, 2);
  fill(queue, 3, {one});
  cl_event marker = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  fill(queue, 4);
  fill(queue, 5, {marker});
  check(clEnqueueBarrier(queue));
  fill(queue, 6);
  fill(queue, 7);
  check(clFinish(queue));
}

void ways_to_learn() {
  cl_command_queue queue = new_queue();
  cl_event waited = fill(queue, 1);
  check(clRetainEvent(waited));
  check(clWaitForEvents(1, &waited));
  check(clReleaseEvent(waited));

  check(clReleaseEvent(fill(queue, 2)));
  check(clFinish(queue));

  cl_event polled = fill(queue, 3);
  while (status_of(polled) != CL_COMPLETE) std::this_thread::yield();
  check(clReleaseEvent(polled));

  fill_until_called_back(queue, 4, clSetEventCallback);
}

void failed_command() {
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event doomed = fill(new_queue(), 1, {gate});
  check(clSetUserEventStatus(gate, -42));
  std::printf("%d", clWaitForEvents(1, &doomed));
  std::printf(" %d\n", status_of(doomed));
  cl_event fine = fill(new_queue(), 2);
  check(clWaitForEvents(1, &fine));
}

// Returns once the commands before have run, by a way that the layer cannot see.
void await_unseen(cl_command_queue queue) {
  cl_event marker = nullptr;
  check(driver().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  check(driver().clWaitForEvents(1, &marker));
  check(driver().clReleaseEvent(marker));
}

void leave_in_flight() {
  cl_command_queue queue = new_queue();
  fill_until_called_back(queue, 1, driver().clSetEventCallback);
  fill(queue, 2, {clCreateUserEvent(context, nullptr)});
}

void killed() {
  leave_in_flight();
  std::raise(SIGKILL);
}

// Five commands, none of which runs until the gate opens. Returns the last.
cl_event fill_behind(cl_event gate, cl_command_queue queue) {
  for (size_t bytes = 1; bytes < 5; ++bytes) fill(queue, bytes, {gate});
  return fill(queue, 5, {gate});
}

void exit_unawaited() {
  for (const cl_command_queue_properties flags : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    cl_command_queue queue = new_queue(flags);
    cl_event gate = clCreateUserEvent(context, nullptr);
    fill_behind(gate, queue);
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    await_unseen(queue);
  }
}

void killed_after_flush() {
  cl_command_queue queue = new_queue();
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event last = fill_behind(gate, queue);
  check(clFlush(queue));
  open_and_await_callback(gate, last, driver().clSetEventCallback);
  std::raise(SIGKILL);
}

// Prints its pid. The sixth of seven commands never runs.
void hang() {
  cl_command_queue queue = new_queue();
  cl_event gate = clCreateUserEvent(context, nullptr);
  fill_behind(gate, queue);
  fill(queue, 6, {clCreateUserEvent(context, nullptr)});
  fill(queue, 7);
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

// The child exits while its parent has runs that are over, but not yet waited for.
void forks_and_releases() {
  cl_command_queue queue = new_queue();
  cl_event gate = clCreateUserEvent(context, nullptr);
  // These keep the layer's thread busy.
  for (int i = 0; i < 300; ++i) fill(queue, 1, {gate});
  cl_kernel kernel = new_kernel();
  check(clRetainKernel(kernel));
  for (int i = 0; i < 1500; ++i) {
    if (fork() == 0) {
      alarm(60);
      _exit(clReleaseKernel(kernel));
    }
    int status = 0;
    wait(&status);
    check(status);
  }
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

void main_thread_ends_alone() {
  cl_command_queue queue = new_queue();
  fill(queue, 1);
  check(clFinish(queue));
  pthread_exit(nullptr);
}

void killed_behind_blocked_commands() {
  cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = clCreateUserEvent(context, nullptr);
  for (int i = 0; i < 300; ++i) fill(queue, 1, {gate});
  buffer = new_buffer();
  fill(queue, 2);
  usleep(300'000);
  std::raise(SIGKILL);
}

void forks() {
  cl_command_queue queue = new_queue();
  cl_event gate = clCreateUserEvent(context, nullptr);
  fill_behind(gate, queue);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  await_unseen(queue);
  if (fork() == 0) std::exit(7);
  int status = 0;
  wait(&status);
  std::printf("%d\n", status);
  check(clFinish(queue));
}

/// Ten batches of 50 kernels, each held back by a gate. `end` gets the gate and the last kernel.
template <void (*end)(cl_command_queue, cl_event gate, cl_event last)>
void batches() {
  cl_command_queue queue = new_queue();
  cl_kernel kernel = new_kernel();
  int count = 0;
  check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof count, &count, ALONE));
  for (int batch = 0; batch < 10; ++batch) {
    cl_event gate = clCreateUserEvent(context, nullptr);
    cl_event last = nullptr;
    for (int i = 1; i <= 50; ++i) {
      check(clEnqueueTask(queue, kernel, 1, &gate, i == 50 ? &last : nullptr));
    }
    end(queue, gate, last);
  }
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof count, &count, ALONE));
  std::printf("%d\n", count);
}

void by_finish(cl_command_queue queue, cl_event gate, cl_event) {
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

void by_wait(cl_command_queue, cl_event gate, cl_event last) {
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clWaitForEvents(1, &last));
}

void by_read(cl_command_queue queue, cl_event gate, cl_event) {
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  int count = 0;
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof count, &count, ALONE));
}

// Once before the end and once after it, so that the number of polls is always the same.
void by_poll(cl_command_queue queue, cl_event gate, cl_event last) {
  std::printf("%d ", status_of(last) == CL_COMPLETE);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  await_unseen(queue);
  std::printf("%d ", status_of(last) == CL_COMPLETE);
}

void by_callback(cl_command_queue, cl_event gate, cl_event last) {
  open_and_await_callback(gate, last, clSetEventCallback);
}

// A second flush has nothing new to tell of.
void by_flush(cl_command_queue queue, cl_event gate, cl_event) {
  check(clFlush(queue));
  check(clFlush(queue));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
}

// The driver gives a new kernel the handle of the one before, sooner or later.
void short_lived_kernels() {
  const char* source = "kernel void a() {} kernel void b() {}";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_command_queue queue = new_queue();
  for (int round = 0; round < 20; ++round) {
    cl_kernel kernel = clCreateKernel(program, round % 2 == 0 ? "a" : "b", nullptr);
    check(clEnqueueTask(queue, kernel, ALONE));
    check(clFinish(queue));
    check(clReleaseKernel(kernel));
  }
}

// As an extension's function would make it: the layer sees no creation.
void unseen_queue() {
  for (const cl_command_queue_properties flags : {CL_QUEUE_PROFILING_ENABLE, 0}) {
    cl_command_queue queue = driver().clCreateCommandQueue(context, device, flags, nullptr);
    fill(queue, flags != 0 ? 1 : 2);
    check(clFinish(queue));
  }
}

void short_lived_queues() {
  for (int round = 0; round < 300; ++round) {
    cl_command_queue queue = new_queue();
    check(clReleaseEvent(fill(queue, 1)));
    check(clFinish(queue));
    check(clReleaseCommandQueue(queue));
  }
}

void only_blocking() {
  std::vector<char> host(16 << 20);
  cl_command_queue queue = new_queue();
  cl_mem large = clCreateBuffer(context, 0, host.size(), nullptr, nullptr);
  for (int round = 0; round < 20; ++round) {
    check(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, host.size(), host.data(), ALONE));
  }
}

void threads() {
  cl_command_queue shared = new_queue();
  std::array<std::jthread, 4> workers;
  for (std::jthread& worker : workers) {
    worker = std::jthread([shared] {
      buffer = new_buffer();
      cl_command_queue own = new_queue();
      for (int round = 0; round < 500; ++round) {
        cl_event first = fill(shared, 1);
        cl_event second = fill(own, 2, {first});
        check(clWaitForEvents(1, &second));
        check(clReleaseEvent(first));
        check(clReleaseEvent(second));
      }
    });
  }
}

// Prints how much the heap grows by over 40,000 commands, after as many to settle.
void never_wait(bool releases) {
  cl_command_queue queue = new_queue();
  const auto heap_after_commands = [&] {
    for (int round = 1; round <= 40'960; ++round) {
      cl_event event = fill(queue, 1);
      if (releases) check(clReleaseEvent(event));
      if (round % 64 == 0) await_unseen(queue);
    }
    return static_cast<long>(mallinfo2().uordblks);
  };
  const long settled = heap_after_commands();
  std::printf("%ld\n", heap_after_commands() - settled);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> scenarios{
      {"every_command", every_command},
      {"queries", queries},
      {"mistakes", mistakes},
      {"in_order_dependencies", in_order_dependencies},
      {"out_of_order_dependencies", out_of_order_dependencies},
      {"ways_to_learn", ways_to_learn},
      {"failed_command", failed_command},
      {"leave_in_flight", leave_in_flight},
      {"killed", killed},
      {"exit_unawaited", exit_unawaited},
      {"killed_after_flush", killed_after_flush},
      {"hang", hang},
      {"forks", forks},
      {"forks_and_releases", forks_and_releases},
      {"main_thread_ends_alone", main_thread_ends_alone},
      {"killed_behind_blocked_commands", killed_behind_blocked_commands},
      {"batches_finished", batches<by_finish>},
      {"batches_awaited", batches<by_wait>},
      {"batches_read", batches<by_read>},
      {"batches_polled", batches<by_poll>},
      {"batches_called_back", batches<by_callback>},
      {"batches_flushed", batches<by_flush>},
      {"short_lived_kernels", short_lived_kernels},
      {"unseen_queue", unseen_queue},
      {"short_lived_queues", short_lived_queues},
      {"only_blocking", only_blocking},
      {"threads", threads},
      {"never_wait", [] { never_wait(true); }},
      {"never_release", [] { never_wait(false); }}};
  if (argc != 2 || !scenarios.contains(argv[1])) return 2;

  cl_platform_id platform = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  buffer = new_buffer();
  scenarios.at(argv[1])();
}
