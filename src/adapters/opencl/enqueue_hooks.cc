#include <weft/weft.h>

#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

#include "adapters/opencl/hooks.h"
#include "adapters/opencl/tracker.h"

namespace weft::opencl {
namespace {

using Table = cl_icd_dispatch;

/// Calls a clEnqueue… function as a task. Their arguments all end in a wait list and an event; the
/// two that return a mapping then take a pointer to the status.
template <class Result, class... Arguments>
Result enqueue_task(auto describe, Result (*enqueue)(cl_command_queue, Arguments...),
                    cl_command_queue id, Arguments... arguments) {
  constexpr bool kMaps = std::is_pointer_v<Result>;
  std::tuple passed{id, arguments...};
  constexpr size_t kEventAt = std::tuple_size_v<decltype(passed)> - (kMaps ? 2 : 1);
  const WaitList events = wait_list(std::get<kEventAt - 2>(passed), std::get<kEventAt - 1>(passed));

  Submission submission;
  if (weft_recording()) {
    unnoticed([&] {
      Command command = describe(arguments...);
      submission = tracker().submit(id, events, command);
    });
  }
  if (submission.task == nullptr) return enqueue(id, arguments...);

  // Times come only with an event, so ask for one if the program does not.
  cl_event own_event = nullptr;
  cl_event*& event = std::get<kEventAt>(passed);
  if (event == nullptr) event = &own_event;
  cl_int own_status = CL_SUCCESS;
  const cl_int* status = &own_status;
  if constexpr (kMaps) {
    cl_int*& status_out = std::get<kEventAt + 1>(passed);
    if (status_out == nullptr) status_out = &own_status;
    status = status_out;
  }

  const Result result = std::apply(enqueue, passed);
  if constexpr (!kMaps) own_status = result;
  unnoticed([&] {
    if (*status == CL_SUCCESS) {
      tracker().accepted(submission, *event, event != &own_event);
    } else {
      tracker().refused(submission, *status);
    }
  });
  return result;
}

/// `Describe` gets the function's arguments after the queue, and returns a Command.
template <auto kFunction, class Describe>
void as_task(Table& table, Describe) {
  table.*kFunction = [](cl_command_queue id, auto... arguments) {
    return enqueue_task(Describe(), driver.*kFunction, id, arguments...);
  };
}

/// Calls `enqueue` for a command that is no task, and passes its dependencies on.
cl_int enqueue_other(cl_command_queue id, Ordering ordering, WaitList events, const cl_event* event,
                     auto enqueue) {
  TaskList after;
  unnoticed([&] { after = tracker().predecessors(id, ordering, events); });
  const cl_int status = enqueue();
  if (status != CL_SUCCESS) return status;
  unnoticed([&] {
    tracker().add_other(id, ordering, std::move(after), event != nullptr ? *event : nullptr);
  });
  return status;
}

template <auto kFunction, Ordering kOrdering>
void as_other(Table& table) {
  table.*kFunction = [](cl_command_queue id, auto... arguments) {
    constexpr size_t kEventAt = sizeof...(arguments) - 1;
    const std::tuple passed{arguments...};
    const WaitList events =
        wait_list(std::get<kEventAt - 2>(passed), std::get<kEventAt - 1>(passed));
    return enqueue_other(id, kOrdering, events, std::get<kEventAt>(passed),
                         [&] { return (driver.*kFunction)(id, arguments...); });
  };
}

using Origin = const size_t*;
using Region = const size_t*;

size_t volume(Region region) { return region != nullptr ? region[0] * region[1] * region[2] : 0; }

size_t image_bytes(cl_mem image, Region region) {
  return volume(region) * info<size_t>(driver.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
}

size_t total_bytes(cl_uint count, const cl_mem* objects) {
  size_t bytes = 0;
  for (cl_mem object : std::span(objects, objects != nullptr ? count : 0)) {
    bytes += info<size_t>(driver.clGetMemObjectInfo, object, CL_MEM_SIZE);
  }
  return bytes;
}

/// `bytes` is 0 if the call does not tell.
Command transfer(const char* name, size_t bytes = 0, cl_bool blocking = CL_FALSE) {
  return {.description = {.name = name, .kind = WEFT_TASK_TRANSFER, .bytes = bytes},
          .blocking = blocking != CL_FALSE};
}

Command launch(cl_kernel kernel, cl_uint dimensions = 0, Region global = nullptr,
               Region local = nullptr) {
  return {.description = {.kind = WEFT_TASK_COMPUTE,
                          .dimensions = dimensions,
                          .global_size = global,
                          .local_size = local},
          .kernel = kernel};
}

void hook_kernels(Table& table) {
  as_task<&Table::clEnqueueNDRangeKernel>(
      table, [](cl_kernel kernel, cl_uint dimensions, Origin, Region global, Region local,
                auto...) { return launch(kernel, dimensions, global, local); });
  as_task<&Table::clEnqueueTask>(table, [](cl_kernel kernel, auto...) { return launch(kernel); });
  as_task<&Table::clEnqueueNativeKernel>(table, [](auto...) {
    return Command{.description = {.name = "native kernel", .kind = WEFT_TASK_COMPUTE}};
  });
  table.clReleaseKernel = [](cl_kernel kernel) {
    unnoticed([&] { tracker().release(kernel); });
    return driver.clReleaseKernel(kernel);
  };
}

void hook_buffer_transfers(Table& table) {
  as_task<&Table::clEnqueueReadBuffer>(table,
                                       [](cl_mem, cl_bool blocking, size_t, size_t bytes, auto...) {
                                         return transfer("read buffer", bytes, blocking);
                                       });
  as_task<&Table::clEnqueueWriteBuffer>(
      table, [](cl_mem, cl_bool blocking, size_t, size_t bytes, auto...) {
        return transfer("write buffer", bytes, blocking);
      });
  as_task<&Table::clEnqueueCopyBuffer>(table,
                                       [](cl_mem, cl_mem, size_t, size_t, size_t bytes, auto...) {
                                         return transfer("copy buffer", bytes);
                                       });
  as_task<&Table::clEnqueueFillBuffer>(
      table, [](cl_mem, const void*, size_t, size_t, size_t bytes, auto...) {
        return transfer("fill buffer", bytes);
      });
  as_task<&Table::clEnqueueMapBuffer>(
      table, [](cl_mem, cl_bool blocking, cl_map_flags, size_t, size_t bytes, auto...) {
        return transfer("map buffer", bytes, blocking);
      });
  as_task<&Table::clEnqueueReadBufferRect>(
      table, [](cl_mem, cl_bool blocking, Origin, Origin, Region region, auto...) {
        return transfer("read buffer rect", volume(region), blocking);
      });
  as_task<&Table::clEnqueueWriteBufferRect>(
      table, [](cl_mem, cl_bool blocking, Origin, Origin, Region region, auto...) {
        return transfer("write buffer rect", volume(region), blocking);
      });
  as_task<&Table::clEnqueueCopyBufferRect>(
      table, [](cl_mem, cl_mem, Origin, Origin, Region region, auto...) {
        return transfer("copy buffer rect", volume(region));
      });
  as_task<&Table::clEnqueueUnmapMemObject>(table, [](auto...) { return transfer("unmap"); });
  as_task<&Table::clEnqueueMigrateMemObjects>(
      table, [](cl_uint count, const cl_mem* objects, auto...) {
        return transfer("migrate", total_bytes(count, objects));
      });
}

void hook_image_transfers(Table& table) {
  as_task<&Table::clEnqueueReadImage>(
      table, [](cl_mem image, cl_bool blocking, Origin, Region region, auto...) {
        return transfer("read image", image_bytes(image, region), blocking);
      });
  as_task<&Table::clEnqueueWriteImage>(
      table, [](cl_mem image, cl_bool blocking, Origin, Region region, auto...) {
        return transfer("write image", image_bytes(image, region), blocking);
      });
  as_task<&Table::clEnqueueCopyImage>(
      table, [](cl_mem image, cl_mem, Origin, Origin, Region region, auto...) {
        return transfer("copy image", image_bytes(image, region));
      });
  as_task<&Table::clEnqueueFillImage>(
      table, [](cl_mem image, const void*, Origin, Region region, auto...) {
        return transfer("fill image", image_bytes(image, region));
      });
  as_task<&Table::clEnqueueMapImage>(
      table, [](cl_mem image, cl_bool blocking, cl_map_flags, Origin, Region region, auto...) {
        return transfer("map image", image_bytes(image, region), blocking);
      });
  as_task<&Table::clEnqueueCopyImageToBuffer>(
      table, [](cl_mem image, cl_mem, Origin, Region region, auto...) {
        return transfer("copy image to buffer", image_bytes(image, region));
      });
  as_task<&Table::clEnqueueCopyBufferToImage>(
      table, [](cl_mem, cl_mem image, size_t, Origin, Region region, auto...) {
        return transfer("copy buffer to image", image_bytes(image, region));
      });
}

void hook_svm_transfers(Table& table) {
  as_task<&Table::clEnqueueSVMMemcpy>(
      table, [](cl_bool blocking, void*, const void*, size_t bytes, auto...) {
        return transfer("copy svm", bytes, blocking);
      });
  as_task<&Table::clEnqueueSVMMemFill>(table, [](void*, const void*, size_t, size_t bytes,
                                                 auto...) { return transfer("fill svm", bytes); });
  as_task<&Table::clEnqueueSVMMap>(
      table, [](cl_bool blocking, cl_map_flags, void*, size_t bytes, auto...) {
        return transfer("map svm", bytes, blocking);
      });
  as_task<&Table::clEnqueueSVMUnmap>(table, [](auto...) { return transfer("unmap svm"); });
  as_task<&Table::clEnqueueSVMMigrateMem>(
      table, [](cl_uint count, const void**, const size_t* sizes, auto...) {
        return transfer("migrate svm", sizes != nullptr ? std::reduce(sizes, sizes + count) : 0);
      });
}

void hook_others(Table& table) {
  as_other<&Table::clEnqueueMarkerWithWaitList, Ordering::kMarker>(table);
  as_other<&Table::clEnqueueBarrierWithWaitList, Ordering::kBarrier>(table);
  as_other<&Table::clEnqueueSVMFree, Ordering::kPlain>(table);
  as_other<&Table::clEnqueueAcquireGLObjects, Ordering::kPlain>(table);
  as_other<&Table::clEnqueueReleaseGLObjects, Ordering::kPlain>(table);
  as_other<&Table::clEnqueueAcquireEGLObjectsKHR, Ordering::kPlain>(table);
  as_other<&Table::clEnqueueReleaseEGLObjectsKHR, Ordering::kPlain>(table);

  // The forms of OpenCL 1.1, whose arguments end differently.
  table.clEnqueueMarker = [](cl_command_queue id, cl_event* event) {
    return enqueue_other(id, Ordering::kMarker, {}, event,
                         [&] { return driver.clEnqueueMarker(id, event); });
  };
  table.clEnqueueBarrier = [](cl_command_queue id) {
    return enqueue_other(id, Ordering::kBarrier, {}, nullptr,
                         [&] { return driver.clEnqueueBarrier(id); });
  };
  table.clEnqueueWaitForEvents = [](cl_command_queue id, cl_uint count, const cl_event* events) {
    return enqueue_other(id, Ordering::kBarrier, wait_list(count, events), nullptr,
                         [&] { return driver.clEnqueueWaitForEvents(id, count, events); });
  };
}

}  // namespace

void hook_enqueues(cl_icd_dispatch& table) {
  hook_kernels(table);
  hook_buffer_transfers(table);
  hook_image_transfers(table);
  hook_svm_transfers(table);
  hook_others(table);
}

}  // namespace weft::opencl
