#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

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
  weft_task task{};
  std::string name;
  std::shared_ptr<Engine> engine;
  bool blocking = false;
  uint64_t enqueue_began_ns = 0;
  uint64_t enqueue_returned_ns = 0;
};

/// Records each run once, as soon as anyone sees that it has ended. Mostly that is the driver's
/// callback. But a callback may come after the program has woken and exited, and PoCL makes none
/// for a command that failed, so threads that have waited look too. Thread-safe.
///
/// Runs lie in a table that is reused, since memory that one thread allocates and another frees
/// was the largest cost of a task.
class Runs {
 public:
  /// Small enough to be a callback's argument. It matches nothing once its run is recorded.
  enum class Ticket : uintptr_t { kNone };

  Ticket watch(Run run);
  /// Returns whether it has ended.
  bool record_if_ended(Ticket ticket);
  /// Whether one of the event's references is ours.
  bool holds(cl_event event);

 private:
  static constexpr size_t kLeastToSweep = 1024;

  struct Entry {
    Run run;
    Ticket ticket = Ticket::kNone;
    uintptr_t uses = 0;
    /// Threads that are asking the driver about its event, which must stay until they have.
    uint32_t askers = 0;
  };

  static void on_end(cl_event event, cl_int status, void* ticket);
  Entry* find_locked(Ticket ticket);
  /// Returns what is to be let go outside the lock, if this was its last use.
  Run recycle_locked(Ticket ticket);
  void sweep();

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::vector<size_t> unused_;
  size_t sweep_at_ = kLeastToSweep;
};

}  // namespace weft::opencl
