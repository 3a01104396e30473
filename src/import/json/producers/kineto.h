// The parts of the reading of PyTorch's profiler, Kineto.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "import/json/recording.h"

namespace weft::json::kineto {

enum class Activity : uint8_t {
  kOther,
  kHostWork,     // an operator, annotation or Python function
  kRuntimeCall,  // into the device's runtime or driver
  kKernel,
  kCopy,
  kDeviceWait,  // a stream or the host waits, as the device saw it
  kDeviceAnnotation,
  kProfiler,  // the profiler's own span or overhead
};

/// Of each slice, by its position.
std::vector<Activity> classify_slices(const Recording& recording);

/// Makes a frame of each ProfilerStep#N.
class Steps {
 public:
  Steps(Recording& recording, const std::vector<Activity>& activities);

  /// The step that a process was in, if any.
  FrameId at(ProcessId process, Timestamp ts) const;

 private:
  void add_backward_scopes();
  void add_scopes_between_passes(std::vector<FrameScope> steps);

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
std::vector<Launch> add_tasks(Recording& recording, const std::vector<Activity>& activities,
                              const Steps& steps);

/// Says of the tasks which calls waited for them.
void add_host_waits(Recording& recording, const std::vector<Activity>& activities,
                    const std::vector<Launch>& launches);

}  // namespace weft::json::kineto
