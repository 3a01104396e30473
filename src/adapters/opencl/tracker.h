#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "adapters/opencl/containers.h"
#include "adapters/opencl/driver.h"
#include "adapters/opencl/held_events.h"
#include "adapters/opencl/queue.h"
#include "adapters/opencl/runs.h"
#include "adapters/opencl/task.h"

namespace weft::opencl {

using WaitList = std::span<const cl_event>;

/// A null list is empty, whatever its count: the driver will refuse it.
inline WaitList wait_list(cl_uint count, const cl_event* events) {
  return {events, events != nullptr ? count : 0};
}

/// A kernel or transfer, as the call that enqueues it describes it.
struct Command {
  /// Without a name, it is named as `kernel`.
  weft_command description;
  cl_kernel kernel = nullptr;
  bool blocking = false;
};

/// A command that is on its way to the driver.
struct Submission {
  Task* task = nullptr;  // null if it is not recorded
  Run* run = nullptr;
};

/// Knows which tasks the program's queues and events stand for. Thread-safe.
///
/// It counts the program's references itself, and must hear of a release before the driver does:
/// from then on, another thread may get the same handle for a new object.
class Tracker {
 public:
  void add_queue(cl_command_queue id, std::optional<QueueProperties> asked_for);
  /// What the program asked for, if profiling is the layer's doing.
  std::optional<QueueProperties> asked_for(cl_command_queue id);
  void retain(cl_command_queue id);
  void release(cl_command_queue id);
  void release(cl_kernel kernel);

  /// Just before the driver is called, since the device may start before that call returns.
  Submission submit(cl_command_queue id, WaitList events, Command& command);
  /// The program has `event` too, if it asked for one.
  void accepted(Submission submission, cl_event event, bool program_has_event);
  void refused(Submission submission, cl_int status);

  /// Before a command that is no task is enqueued: the tasks that it will wait for.
  TaskList predecessors(cl_command_queue id, Ordering ordering, WaitList events);
  /// After it was accepted. `event` is null unless the program asked for it.
  void add_other(cl_command_queue id, Ordering ordering, TaskList after, cl_event event);

  void retain(cl_event event);
  void release(cl_event event);
  /// It has no tasks if it is not known.
  HeldEvent copy_of(cl_event event);
  /// Whether one of the event's references is ours.
  bool holds(cl_event event);
  bool hides_profiling(cl_event event);

  /// The host begins to wait for the events' tasks, and so for those that they depend on.
  TaskList begin_wait(WaitList events);
  /// The host has learnt that `tasks` have ended, with that status.
  void learn_of(const TaskList& tasks, cl_int status);
  void learn_of(cl_event event, cl_int status);

  /// Around clFinish. The second takes the result of the first.
  uint64_t begin_finish(cl_command_queue id);
  void end_finish(cl_command_queue id, uint64_t tasks_before, cl_int status);
  /// Before clFlush.
  void flush(cl_command_queue id);

  /// The watcher may have the lock at any time, and a child would have no watcher to give it back.
  void before_fork() { mutex_.lock(); }
  void after_fork(bool in_child);

  /// For the watcher. Returns whether there have been runs since the last time.
  bool look_for_runs();
  void look_for_last_runs();

 private:
  using Lock = Runs::Lock;

  static void on_flushed_end(cl_event event, cl_int status, void* run);

  /// Also takes in a queue that an extension made. Null if `id` is no queue.
  Queue* find_or_add(Lock& lock, cl_command_queue id);
  const char* name_of(Lock& lock, cl_kernel kernel);
  void merge_tasks_locked(TaskList& tasks, WaitList events);
  void end_locked(TaskRef task, cl_int status);
  void write_and_collect(Lock& lock);
  void collect_all(Lock& lock, Runs::Effort effort);

  LightMutex mutex_;
  Tasks tasks_;
  Runs runs_;
  HeldEvents events_{tasks_};
  std::list<Queue> queues_;
  HandleMap<cl_command_queue, Queue> queues_by_id_;
  std::set<std::string> names_;  // a run may outlive its kernel
  HandleMap<cl_kernel, const char> kernel_names_;
  TaskList predecessors_;  // kept for its memory
  bool submitted_since_look_ = false;
};

inline Tracker& tracker() { return lasting<Tracker>(); }

}  // namespace weft::opencl
