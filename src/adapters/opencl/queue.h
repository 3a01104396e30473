#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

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
  Queue(std::shared_ptr<Engine> engine, bool in_order, std::optional<QueueProperties> asked_for)
      : engine_(std::move(engine)), in_order_(in_order), asked_for_(std::move(asked_for)) {}

  const std::shared_ptr<Engine>& engine() const { return engine_; }
  const std::optional<QueueProperties>& asked_for() const { return asked_for_; }
  bool hides_profiling() const { return asked_for_.has_value(); }

  TaskList predecessors(Ordering ordering, bool has_wait_list) const;
  void add_task(const std::shared_ptr<Task>& task);
  /// A command that is no task passes on what it waited for.
  void add_other(Ordering ordering, const TaskList& after);

  /// What clFinish waits for.
  TaskList unawaited() const { return {unawaited_.begin(), unawaited_.end()}; }
  void abandon_tasks();

 private:
  const std::shared_ptr<Engine> engine_;
  const bool in_order_;
  const std::optional<QueueProperties> asked_for_;
  TaskList last_;     // when these have finished, all have
  TaskList barrier_;  // what the barriers so far wait for
  std::deque<std::shared_ptr<Task>> unawaited_;
};

}  // namespace weft::opencl
