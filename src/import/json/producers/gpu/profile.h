// What the profilers of PyTorch and XLA have in common: steps, and calls on the host that launch
// kernels on a device's streams or wait for them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "import/json/recording.h"

namespace weft::json::gpu {

enum class Activity : uint8_t {
  kOther,
  kHostWork,     // an operator or annotation
  kPythonCall,   // the profiler's own code has these too
  kRuntimeCall,  // into the device's runtime or driver
  kKernel,
  kCopy,
  kDeviceWait,  // a stream or the host waits, as the device saw it
  kDeviceAnnotation,
  kProfiler,  // the profiler's own span or overhead
};

/// Of each slice, by its position.
using Activities = std::vector<Activity>;

/// The id that a call shares with the work that it launches. Each process counts from the start.
inline MaybeInt correlation_of(const Recording& recording, const Slice& slice) {
  const MaybeInt id = recording.integer_arg(slice.arg_set_id, "correlation");
  return id ? id : recording.integer_arg(slice.arg_set_id, "correlation_id");
}

/// While the tracks are drafts: for each slice of a device, the process that launched it. Empty
/// unless the file joins several that launch work.
std::vector<DraftProcessId> find_launchers(Recording& recording, const Activities& activities);

struct StepName {
  std::string_view stream;
  int64_t number = 0;
};

/// How a framework marks its steps.
struct StepMarks {
  std::function<std::optional<StepName>(const Slice&)> step_of;
  /// Whether this outermost slice of another thread begins a pass: work that the step waits for.
  std::function<bool(const Slice&)> begins_pass;
  Repair pass_guess;
};

/// Once the slices are in order: adds the frames, the tasks, and the waits for them.
void rebuild(Recording& recording, const Activities& activities, const StepMarks& marks);

// The parts of that.

/// Makes a frame of each step.
class Steps {
 public:
  Steps(Recording& recording, const Activities& activities, const StepMarks& marks);

  /// The step that a process was in, if any.
  FrameId at(ProcessId process, Timestamp ts) const;

 private:
  Recording& recording_;
  std::map<ProcessId, std::vector<FrameId>> frames_;
};

/// A task, and how it came to be.
struct Launch {
  TaskId task;
  SliceId run;
  SliceId call;  // none if it was made before the trace began
  MaybeInt stream;
  MaybeInt correlation;
};

/// Makes a task of each kernel and copy. They come in order of start.
std::vector<Launch> add_tasks(Recording& recording, const Activities& activities,
                              const Steps& steps);

/// Makes a dependency of each wait of one stream for another.
void add_stream_waits(Recording& recording, const Activities& activities,
                      std::span<const Launch> launches);

/// Whether a runtime's call of this name does nothing but wait for the device.
bool is_synchronising(std::string_view name);
/// Says of the tasks which calls waited for them.
void add_host_waits(Recording& recording, const Activities& activities,
                    std::span<const Launch> launches);

/// Gives the tasks that are collective operations the arguments of trace/steps.h.
void mark_collectives(Recording& recording, std::span<const Launch> launches);

}  // namespace weft::json::gpu
