#include "adapters/opencl/runs.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace weft::opencl {
namespace {

struct DeviceTimes {
  cl_ulong queued = 0;
  cl_ulong start = 0;
  cl_ulong end = 0;
};

std::optional<DeviceTimes> device_times(cl_event event) {
  const auto time = [&](cl_profiling_info which) {
    return info<cl_ulong>(driver.clGetEventProfilingInfo, event, which);
  };
  const DeviceTimes times{time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_START),
                          time(CL_PROFILING_COMMAND_END)};
  return times.start != 0 && times.end >= times.start ? std::optional(times) : std::nullopt;
}

Bracket bracket_of_queueing(const Run& run, const DeviceTimes& times) {
  Bracket bracket{run.enqueue_began_ns, times.queued, run.enqueue_returned_ns};
  // A blocking call lasted past the command's end, so the queueing was at least that much earlier.
  // A thousandth is left for the drift between the two clocks.
  const uint64_t queued_to_end = times.end - times.queued;
  const uint64_t earlier_ns = queued_to_end - queued_to_end / 1000;
  if (run.blocking && earlier_ns < bracket.width_ns()) bracket.after_ns -= earlier_ns;
  return bracket;
}

void record(const Run& run, const DeviceTimes& times) {
  DeviceClock& clock = run.engine->device().clock();
  if (times.queued != 0) clock.sync_with_enqueue(bracket_of_queueing(run, times));
  weft_task_run_at(run.task, run.engine->handle(), clock.handle(), times.start, times.end);
}

}  // namespace

std::weak_ptr<const Run> Runs::watch(Run run) {
  sweep_if_crowded();
  const auto watched = std::make_shared<const Run>(std::move(run));
  {
    const std::lock_guard lock(mutex_);
    unrecorded_.emplace(watched->event.get(), watched);
  }
  // The callback owns nothing, so nothing leaks if it never comes.
  const auto on_end = [](cl_event event, cl_int, void* self) {
    unnoticed([&] {
      Runs& runs = *static_cast<Runs*>(self);
      if (const auto ended = runs.find(event)) runs.record_if_ended(*ended);
    });
  };
  driver.clSetEventCallback(watched->event.get(), CL_COMPLETE, on_end, this);
  return watched;
}

bool Runs::record_if_ended(const Run& run) {
  cl_event event = run.event.get();
  const auto status = info<cl_int>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status > CL_COMPLETE) return false;
  const auto times = status == CL_COMPLETE ? device_times(event) : std::nullopt;

  // The caller shares the run, so its event is not released under this lock.
  const std::lock_guard lock(mutex_);
  if (unrecorded_.erase(event) == 0) return true;
  if (times) {
    record(run, *times);
  } else if (status == CL_COMPLETE) {
    WEFT_LOG("opencl", WEFT_WARNING, "the driver gave no times for %s", run.name.c_str());
  } else {
    WEFT_LOG("opencl", WEFT_ERROR, "%s failed with status %d", run.name.c_str(), status);
  }
  return true;
}

std::shared_ptr<const Run> Runs::find(cl_event event) {
  const std::lock_guard lock(mutex_);
  const auto found = unrecorded_.find(event);
  return found != unrecorded_.end() ? found->second : nullptr;
}

// Finds the runs that ended with neither a callback nor a wait, each time their number doubles.
void Runs::sweep_if_crowded() {
  std::vector<std::shared_ptr<const Run>> all;
  {
    const std::lock_guard lock(mutex_);
    sweep_at_ = std::min(sweep_at_, std::max(kLeastToSweep, 2 * unrecorded_.size()));
    if (unrecorded_.size() < sweep_at_) return;
    sweep_at_ *= 2;
    all.reserve(unrecorded_.size());
    for (const auto& [event, run] : unrecorded_) all.push_back(run);
  }
  for (const auto& run : all) record_if_ended(*run);
}

}  // namespace weft::opencl
