#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "adapters/opencl/containers.h"
#include "adapters/opencl/device.h"
#include "adapters/opencl/driver.h"
#include "adapters/opencl/task.h"

namespace weft::opencl {

/// A property list as the program gave it, with its final 0; empty if it gave none.
using QueueProperties = std::vector<cl_queue_properties>;

/// What a command waits for besides its wait list, where the queue is out of order.
enum class Ordering {
  kPlain,    // the last barrier
  kMarker,   // with an empty wait list, everything before it
  kBarrier,  // the same, and everything after it waits for it
};

/// The order of a command queue's tasks. The tracker's lock guards what is not const.
///
/// A command asks for its predecessors before it goes to the driver, and is added when that call
/// returns. So where threads race for a queue, neither command is said to follow the other.
class Queue {
 public:
  /// `asked_for` is set if profiling is the layer's doing.
  Queue(Device& device, bool in_order, std::optional<QueueProperties> asked_for)
      : engine_(device), in_order_(in_order), asked_for_(std::move(asked_for)) {}

  const Engine& engine() const { return engine_; }
  bool in_order() const { return in_order_; }
  const std::optional<QueueProperties>& asked_for() const { return asked_for_; }
  bool hides_profiling() const { return asked_for_.has_value(); }

  const TaskList& predecessors(Ordering ordering, bool has_wait_list) const;
  void add_task(Task& task);
  /// A command that is no task passes on what it waited for.
  void add_other(Ordering ordering, const TaskList& after);
  uint64_t tasks_added() const { return tasks_added_; }

  /// Whether to time the next enqueue call, to tie the device's clock. To time them all would cost
  /// two readings of the host's clock for each command.
  bool times_next_call();
  /// Has a few more timed, so that a slow queue has some in each stretch of time.
  void time_some_calls();

  /// What clFinish waits for, oldest first.
  List<Task> unawaited;
  /// Those that are not known to have ended, oldest first.
  List<Run> runs;
  /// It lives on while the program has references, and while runs or calls of ours use it.
  size_t references = 1;
  size_t users = 0;

 private:
  const Engine engine_;
  const bool in_order_;
  const std::optional<QueueProperties> asked_for_;
  TaskList last_;     // when these have finished, all have
  TaskList barrier_;  // what the barriers so far wait for
  uint64_t tasks_added_ = 0;
  unsigned calls_to_time_ = 32;
};

}  // namespace weft::opencl
