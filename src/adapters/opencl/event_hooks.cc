#include <utility>

#include "adapters/opencl/hooks.h"
#include "adapters/opencl/tracker.h"

namespace weft::opencl {
namespace {

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  TaskList tasks;
  unnoticed([&] {
    tasks = tracker().tasks_of(wait_list(count, events));
    tracker().begin_wait(tasks);
  });
  const cl_int status = driver.clWaitForEvents(count, events);
  unnoticed([&] { tracker().learn_of(std::move(tasks)); });
  return status;
}

cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void* value,
                      size_t* size_out) {
  const cl_int status = driver.clGetEventInfo(event, name, room, value, size_out);
  if (status != CL_SUCCESS || value == nullptr) return status;
  unnoticed([&] {
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && *static_cast<cl_int*>(value) <= CL_COMPLETE) {
      tracker().learn_of(tracker().tasks_of({&event, 1}));
    } else if (name == CL_EVENT_REFERENCE_COUNT && Tracker::runs().holds(event)) {
      --*static_cast<cl_uint*>(value);
    }
  });
  return status;
}

// A program may learn of the end by a callback, and never wait. Ours is set just ahead of it.
cl_int set_event_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*),
                          void* data) {
  unnoticed([&] {
    if (when != CL_COMPLETE || callback == nullptr) return;
    auto tasks = std::make_unique<TaskList>(tracker().tasks_of({&event, 1}));
    if (tasks->empty()) return;
    const auto on_end = [](cl_event, cl_int, void* owned) {
      const std::unique_ptr<TaskList> ended(static_cast<TaskList*>(owned));
      unnoticed([&] { tracker().learn_of(std::move(*ended)); });
    };
    TaskList* const owned = tasks.release();
    if (driver.clSetEventCallback(event, when, on_end, owned) != CL_SUCCESS) tasks.reset(owned);
  });
  return driver.clSetEventCallback(event, when, callback, data);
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
