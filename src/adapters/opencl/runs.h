// A run is recorded by asking the driver for its event's times. That query has no side effect, and
// fails until the command has completed. A callback has one, and so has a query of the status: for
// an unfinished command, AMD's runtime enqueues a marker, and Intel's flushes its batch.
//
// So runs are collected in batches:
// - when the program learns of an end, by a wait, a poll or a callback of its own;
// - by one callback for each flush;
// - now and then in an enqueue call, which bounds the events held for a program that never waits;
// - by the watcher, for a program that hangs, sleeps or exits.
// While any run is uncollected, the trace knows that events are deferred.
#pragma once

#include <weft/weft.h>

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "adapters/opencl/containers.h"
#include "adapters/opencl/driver.h"
#include "adapters/opencl/futex.h"
#include "adapters/opencl/queue.h"

namespace weft::opencl {

/// A command, from its submission until its times on the device are recorded.
struct Run {
  weft_task task{};
  cl_event event = nullptr;  // a reference of our own
  Queue* queue = nullptr;
  const char* name = nullptr;
  uint64_t number = 0;  // as its task's
  /// The call that enqueued it; zero unless it was timed.
  uint64_t call_began_ns = 0;
  uint64_t call_returned_ns = 0;
  /// Threads that use its event outside the lock.
  uint32_t askers = 0;
  bool blocking = false;
  bool recorded = false;
  bool has_callback = false;

  // Among its queue's runs, or among those that have ended.
  List<Run>* list = nullptr;
  Run* previous = nullptr;
  Run* next = nullptr;
};

/// Records each run once. The tracker's lock guards it. A function that takes the lock lets it go
/// while it calls the driver.
class Runs {
 public:
  using Lock = std::unique_lock<LightMutex>;
  using Callback = void (*)(cl_event, cl_int, void*);

  /// How far to go in a list.
  struct Effort {
    size_t most_unfinished;
    /// Only the status tells a failed command from an unfinished one.
    bool asks_status = false;
  };

  Run& create(Queue& queue, const char* name);
  /// The driver has accepted the command, or has refused it.
  void add(Run& run, cl_event event);
  void discard(Run& run);

  /// This run has ended, and so have those before it if the queue is in order.
  void note_end(Run& run);
  /// All of the queue's first `count` runs have ended.
  void note_ends(Queue& queue, uint64_t count);
  void collect_ended(Lock& lock);
  void collect(Lock& lock, Queue& queue, Effort effort);
  /// Sets `callback` on the queue's newest run, unless that has one. Its argument is the run.
  void call_back_at_end(Lock& lock, Queue& queue, Callback callback);

  /// Whether one of the event's references is ours.
  bool holds(cl_event event) const;
  bool any_uncollected() const { return uncollected_ != 0; }
  /// All queues have just been collected, so nothing that ended before now is missing.
  void renew_deferral() const;
  /// The same, as the process exits: the remaining commands do not end in its lifetime.
  void end_deferral_for_good();
  void leave_deferral_to_parent() { defers_ = false; }

 private:
  struct Question;

  void collect(Lock& lock, const List<Run>& list, Effort effort);
  void record(const Question* first, const Question* last);
  void move_to_ended(Run& run);
  /// Returns the event, if it is now to be released.
  cl_event stop_asking(Run& run);

  Pool<Run> pool_;
  List<Run> ended_;
  size_t uncollected_ = 0;
  bool defers_ = true;
};

}  // namespace weft::opencl
