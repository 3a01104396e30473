#include <utility>

#include "adapters/opencl/hooks.h"
#include "adapters/opencl/tracker.h"

namespace weft::opencl {
namespace {

// The program already has profiling, or the queue is one that only kernels enqueue to.
constexpr cl_command_queue_properties kLeaveAlone = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE;

QueueProperties copy_of(const cl_queue_properties* list) {
  if (list == nullptr) return {};
  const cl_queue_properties* end = list;
  while (*end != 0) end += 2;
  return {list, end + 1};
}

// Adds an entry for the flags if there is none.
cl_queue_properties& flags_in(QueueProperties& list) {
  if (list.empty()) list.push_back(0);
  for (size_t key = 0; list[key] != 0; key += 2) {
    if (list[key] == CL_QUEUE_PROPERTIES) return list[key + 1];
  }
  list.insert(list.begin(), {CL_QUEUE_PROPERTIES, 0});
  return list[1];
}

// Both of these fall back on the program's own request, which also gives it its own error.
cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties flags, cl_int* error) {
  cl_command_queue queue = nullptr;
  unnoticed([&] {
    if ((flags & kLeaveAlone) != 0) return;
    queue = driver.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    if (queue != nullptr) tracker().add_queue(queue, QueueProperties());
  });
  if (queue != nullptr) return queue;
  queue = driver.clCreateCommandQueue(context, device, flags, error);
  if (queue != nullptr) unnoticed([&] { tracker().add_queue(queue, std::nullopt); });
  return queue;
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* list, cl_int* error) {
  cl_command_queue queue = nullptr;
  unnoticed([&] {
    QueueProperties profiled = copy_of(list);
    cl_queue_properties& flags = flags_in(profiled);
    if ((flags & kLeaveAlone) != 0) return;
    flags |= CL_QUEUE_PROFILING_ENABLE;
    queue = driver.clCreateCommandQueueWithProperties(context, device, profiled.data(), error);
    if (queue != nullptr) tracker().add_queue(queue, copy_of(list));
  });
  if (queue != nullptr) return queue;
  queue = driver.clCreateCommandQueueWithProperties(context, device, list, error);
  if (queue != nullptr) unnoticed([&] { tracker().add_queue(queue, std::nullopt); });
  return queue;
}

cl_int get_queue_info(cl_command_queue id, cl_command_queue_info name, size_t room, void* value,
                      size_t* size_out) {
  std::optional<QueueProperties> asked_for;
  if (name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY) {
    unnoticed([&] { asked_for = tracker().asked_for(id); });
  }
  if (!asked_for) {
    return driver.clGetCommandQueueInfo(id, name, room, value, size_out);
  }
  if (name == CL_QUEUE_PROPERTIES) {
    const auto flags = info<cl_command_queue_properties>(driver.clGetCommandQueueInfo, id, name) &
                       ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    return answer(&flags, sizeof flags, room, value, size_out);
  }
  // A driver older than OpenCL 3.0 refuses this query.
  size_t size = 0;
  const cl_int status = driver.clGetCommandQueueInfo(id, name, 0, nullptr, &size);
  if (status != CL_SUCCESS) return status;
  const std::span list(*asked_for);
  return answer(list.data(), list.size_bytes(), room, value, size_out);
}

cl_int retain_queue(cl_command_queue id) {
  unnoticed([&] { tracker().retain(id); });
  return driver.clRetainCommandQueue(id);
}

cl_int release_queue(cl_command_queue id) {
  unnoticed([&] { tracker().release(id); });
  return driver.clReleaseCommandQueue(id);
}

cl_int flush(cl_command_queue id) {
  unnoticed([&] { tracker().flush(id); });
  return driver.clFlush(id);
}

cl_int finish(cl_command_queue id) {
  uint64_t tasks_before = 0;
  unnoticed([&] { tasks_before = tracker().begin_finish(id); });
  const cl_int status = driver.clFinish(id);
  unnoticed([&] { tracker().end_finish(id, tasks_before, status); });
  return status;
}

}  // namespace

void hook_queues(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clFlush = flush;
  table.clFinish = finish;
}

}  // namespace weft::opencl
