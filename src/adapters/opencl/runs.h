#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "adapters/opencl/device.h"
#include "adapters/opencl/driver.h"

namespace weft::opencl {

struct ReleaseEvent {
  void operator()(cl_event event) const { driver.clReleaseEvent(event); }
};
using EventReference = std::unique_ptr<_cl_event, ReleaseEvent>;

/// A command that the driver has accepted, until its times on the device are recorded.
struct Run {
  EventReference event;
  weft_task task;
  std::string name;
  std::shared_ptr<Engine> engine;
  bool blocking;
  uint64_t enqueue_began_ns;
  uint64_t enqueue_returned_ns;
};

/// Records each run once, as soon as anyone sees that it has ended. Mostly that is the driver's
/// callback. But a callback may come after the program has woken and exited, and PoCL makes none
/// for a command that failed, so threads that have waited look too. Thread-safe.
class Runs {
 public:
  /// The result expires once the run is recorded.
  std::weak_ptr<const Run> watch(Run run);
  /// Returns whether it has ended.
  bool record_if_ended(const Run& run);
  /// Whether one of the event's references is ours.
  bool holds(cl_event event) { return find(event) != nullptr; }

 private:
  static constexpr size_t kLeastToSweep = 1024;

  std::shared_ptr<const Run> find(cl_event event);
  void sweep_if_crowded();

  std::mutex mutex_;
  std::unordered_map<cl_event, std::shared_ptr<const Run>> unrecorded_;
  size_t sweep_at_ = kLeastToSweep;
};

}  // namespace weft::opencl
