#pragma once

#include <weft/weft.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "adapters/opencl/runs.h"

namespace weft::opencl {

class Task;
using TaskList = std::vector<std::shared_ptr<Task>>;

/// Cuts a list that is carried from command to command, and would otherwise grow for ever.
void keep_newest(TaskList& list);

/// The host's side of a kernel or transfer, from its submission on. It records each stage once and
/// in order, whatever the order of the program's calls. The tracker's lock guards it.
class Task {
 public:
  Task(weft_task handle, TaskList after) : handle_(handle), after_(std::move(after)) {}

  static void remove_repeats(TaskList& tasks);
  /// `tasks` and all that they depend on, less those that the host knows to be done.
  static TaskList outstanding(TaskList tasks);

  weft_task handle() const { return handle_; }
  const TaskList& after() const { return after_; }
  bool is_done() const { return done_; }

  Runs::Ticket run() const { return run_; }
  void set_run(Runs::Ticket run) { run_ = run; }

  void wait();
  void done();
  /// Stops expecting a wait.
  void abandon();
  /// While the program has the task's event, the task is not released.
  void set_held(bool held);

 private:
  /// Walks over tasks are numbered, so that a task can tell a second visit in constant time.
  static inline uint64_t walk_ = 0;

  bool seen_in_this_walk() { return std::exchange(last_walk_, walk_) == walk_; }
  void release_if_unused();

  weft_task handle_;
  TaskList after_;  // emptied once no wait will pass through here, so that chains stay short
  Runs::Ticket run_ = Runs::Ticket::kNone;
  bool waited_ = false;
  bool done_ = false;
  bool abandoned_ = false;
  bool held_ = false;
  bool released_ = false;
  uint64_t last_walk_ = 0;
};

}  // namespace weft::opencl
