#include <utility>

#include "adapters/opencl/hooks.h"
#include "adapters/opencl/tracker.h"

namespace weft::opencl {
namespace {

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  TaskList tasks;
  unnoticed([&] { tasks = tracker().begin_wait(wait_list(count, events)); });
  const cl_int status = driver.clWaitForEvents(count, events);
  unnoticed([&] {
    if (status == CL_SUCCESS) return tracker().learn_of(tasks, CL_COMPLETE);
    // A wait that fails does not say which commands have ended.
    for (cl_event event : wait_list(count, events)) {
      if (tracker().copy_of(event).tasks.empty()) continue;
      const auto reached =
          info<cl_int>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
      if (reached <= CL_COMPLETE) tracker().learn_of(event, reached);
    }
  });
  return status;
}

cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void* value,
                      size_t* size_out) {
  const cl_int status = driver.clGetEventInfo(event, name, room, value, size_out);
  if (status != CL_SUCCESS || value == nullptr) return status;
  unnoticed([&] {
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && *static_cast<cl_int*>(value) <= CL_COMPLETE) {
      tracker().learn_of(event, *static_cast<cl_int*>(value));
    } else if (name == CL_EVENT_REFERENCE_COUNT && tracker().holds(event)) {
      --*static_cast<cl_uint*>(value);
    }
  });
  return status;
}

/// A program may learn of the end by a callback, and never wait.
struct ProgramCallback {
  Runs::Callback function;
  void* data;
  TaskList tasks;
  bool is_task;

  static void call(cl_event event, cl_int status, void* owned) {
    const std::unique_ptr<ProgramCallback> callback(static_cast<ProgramCallback*>(owned));
    if (status == CL_COMPLETE || callback->is_task) {
      unnoticed([&] { tracker().learn_of(callback->tasks, status); });
    }
    callback->function(event, status, callback->data);
  }
};

// Ours takes the place of the program's, so that the driver gets no callback more.
cl_int set_event_callback(cl_event event, cl_int when, Runs::Callback function, void* data) {
  std::unique_ptr<ProgramCallback> callback;
  unnoticed([&] {
    if (when != CL_COMPLETE || function == nullptr) return;
    HeldEvent held = tracker().copy_of(event);
    if (held.tasks.empty()) return;
    callback = std::make_unique<ProgramCallback>(
        ProgramCallback{function, data, std::move(held.tasks), held.is_task});
  });
  if (!callback) return driver.clSetEventCallback(event, when, function, data);
  ProgramCallback* const owned = callback.release();
  const cl_int status = driver.clSetEventCallback(event, when, ProgramCallback::call, owned);
  if (status != CL_SUCCESS) callback.reset(owned);
  return status;
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void* value,
                          size_t* size_out) {
  bool hidden = false;
  unnoticed([&] { hidden = tracker().hides_profiling(event); });
  return hidden ? CL_PROFILING_INFO_NOT_AVAILABLE
                : driver.clGetEventProfilingInfo(event, name, room, value, size_out);
}

cl_int retain_event(cl_event event) {
  unnoticed([&] { tracker().retain(event); });
  return driver.clRetainEvent(event);
}

cl_int release_event(cl_event event) {
  unnoticed([&] { tracker().release(event); });
  return driver.clReleaseEvent(event);
}

}  // namespace

void hook_events(cl_icd_dispatch& table) {
  table.clWaitForEvents = wait_for_events;
  table.clGetEventInfo = get_event_info;
  table.clSetEventCallback = set_event_callback;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clRetainEvent = retain_event;
  table.clReleaseEvent = release_event;
}

}  // namespace weft::opencl
