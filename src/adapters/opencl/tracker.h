#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "adapters/opencl/driver.h"
#include "adapters/opencl/queue.h"
#include "adapters/opencl/runs.h"
#include "adapters/opencl/task.h"

namespace weft::opencl {

using WaitList = std::span<const cl_event>;

/// A null list is empty, whatever its count: the driver will refuse it.
inline WaitList wait_list(cl_uint count, const cl_event* events) {
  return {events, events != nullptr ? count : 0};
}

/// Knows which tasks the program's queues and events stand for. Thread-safe.
///
/// It counts the program's references itself, and must hear of a release before the driver does:
/// from then on, another thread may get the same handle for a new object.
class Tracker {
 public:
  static Runs& runs() { return lasting<Runs>(); }

  std::shared_ptr<Queue> add_queue(cl_command_queue id, std::optional<QueueProperties> asked_for);
  /// Also takes in a queue that an extension made. Null if `id` is no queue.
  std::shared_ptr<Queue> queue(cl_command_queue id);
  void retain(cl_command_queue id);
  void release(cl_command_queue id);

  /// Before an enqueue: the tasks that the command will wait for.
  TaskList predecessors(const Queue& queue, Ordering ordering, WaitList events);
  /// After an enqueue that succeeded. `event` is null unless the program asked for it.
  void add_task(Queue& queue, const std::shared_ptr<Task>& task, cl_event event);
  void add_other(Queue& queue, Ordering ordering, TaskList after, cl_event event);

  void retain(cl_event event);
  void release(cl_event event);
  bool hides_profiling(cl_event event);

  TaskList tasks_of(WaitList events);
  TaskList tasks_of(const Queue& queue);
  /// The host begins to wait for `tasks`, and so for those that they depend on.
  void begin_wait(TaskList tasks);
  /// The host has learnt that `tasks` have ended. Those still running, after a wait that failed,
  /// are left as they are.
  void learn_of(TaskList tasks);

 private:
  struct HeldQueue {
    std::shared_ptr<Queue> queue;
    size_t references = 1;
  };
  struct HeldEvent {
    TaskList tasks;  // its own task, or those that a marker waits for
    bool is_task = false;
    bool hides_profiling = false;
    uint64_t serial = 0;
    size_t references = 1;

    void let_go() const;
  };

  std::shared_ptr<Queue> find(cl_command_queue id);
  void add_event_locked(cl_event event, HeldEvent held);
  void merge_tasks_locked(TaskList& tasks, WaitList events) const;

  std::mutex mutex_;
  std::unordered_map<cl_command_queue, HeldQueue> queues_;
  std::unordered_map<cl_event, HeldEvent> events_;
  uint64_t events_added_ = 0;
};

inline Tracker& tracker() { return lasting<Tracker>(); }

}  // namespace weft::opencl
