#pragma once

#include <weft/weft.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "adapters/opencl/containers.h"

namespace weft::opencl {

struct Run;
struct Task;

/// Names a task, also after its release, when its place serves another.
struct TaskRef {
  Task* place = nullptr;
  weft_task handle{};

  /// Null once it is released, or if this names none.
  Task* get() const;
  bool operator==(const TaskRef& other) const { return handle.id == other.handle.id; }
};

using TaskList = std::vector<TaskRef>;

/// Also puts the oldest first.
void remove_repeats(TaskList& list);
/// Cuts a list that is carried from command to command, and would otherwise grow for ever.
void keep_newest(TaskList& list);

/// The host's side of a kernel or transfer, from its submission to its release.
struct Task {
  weft_task handle{};
  /// The tasks that it depends on. Most have one, which then needs no list.
  TaskRef after;
  TaskList also_after;
  Run* run = nullptr;  // which may serve another task by now
  /// Counts its queue's tasks.
  uint64_t number = 0;
  bool waited = false;
  bool done = false;
  /// No wait is expected any more.
  bool abandoned = false;
  /// The program has its event.
  bool held = false;

  // Among its queue's tasks that nobody has waited for.
  List<Task>* list = nullptr;
  Task* previous = nullptr;
  Task* next = nullptr;

  TaskRef ref() { return {this, handle}; }
  bool depends_on(TaskRef other) const {
    return other == after || std::ranges::find(also_after, other) != also_after.end();
  }
};

inline Task* TaskRef::get() const {
  return place != nullptr && place->handle.id == handle.id ? place : nullptr;
}

/// Records each stage of each task once and in order, whatever the order of the program's calls.
/// Tasks that reach a stage together share an event, which `write` ends. The tracker's lock guards
/// it.
class Tasks {
 public:
  /// Records `command` as a task that depends on those in `after`.
  Task& create(weft_command& command, const TaskList& after);

  /// The host begins to wait for this task, and so for those that it depends on.
  void wait(TaskRef task);
  /// The host has learnt that this task has ended. `on_done` gets it, unless that is no news.
  void end(Task& task, auto on_done);
  /// The same, for a task that succeeded, and so for those that it depends on.
  void end_with_predecessors(TaskRef task, auto on_done);
  void abandon(Task& task);
  /// The program has released the task's event.
  void let_go(Task& task);

  void write();

 private:
  class Batch {
   public:
    explicit Batch(unsigned stages) : stages_(stages) {}

    void add(weft_task task) {
      tasks_[count_++] = task;
      if (count_ == std::size(tasks_)) write();
    }
    void write() {
      if (count_ != 0) weft_tasks_reach(tasks_, count_, stages_);
      count_ = 0;
    }

   private:
    unsigned stages_;
    unsigned count_ = 0;
    weft_task tasks_[128]{};
  };

  /// Calls `visit` on a task and all before it, but stops at those for which `mark` is set.
  void walk(TaskRef from, bool Task::* mark, auto visit);
  void stop_expecting_wait(Task& task);
  void release(Task& task, Batch& batch);

  Pool<Task> pool_;
  std::vector<TaskRef> to_visit_;
  Batch waited_{WEFT_STAGE_WAIT};
  Batch done_{WEFT_STAGE_DONE};
  Batch released_{WEFT_STAGE_RELEASE};
  Batch done_and_released_{WEFT_STAGE_DONE | WEFT_STAGE_RELEASE};
};

void Tasks::walk(TaskRef from, bool Task::* mark, auto visit) {
  const auto unvisited = [mark](TaskRef ref) {
    Task* task = ref.get();
    return task != nullptr && !task->done && !(task->*mark) ? task : nullptr;
  };
  for (Task* task = unvisited(from); task != nullptr;) {
    Task* next = unvisited(task->after);
    for (const TaskRef earlier : task->also_after) to_visit_.push_back(earlier);
    visit(*task);
    for (; next == nullptr && !to_visit_.empty(); to_visit_.pop_back()) {
      next = unvisited(to_visit_.back());
    }
    task = next;
  }
}

void Tasks::end(Task& task, auto on_done) {
  if (task.done) return;
  task.done = true;
  on_done(task);
  stop_expecting_wait(task);
  if (task.held) {
    done_.add(task.handle);
  } else {
    release(task, done_and_released_);
  }
}

void Tasks::end_with_predecessors(TaskRef task, auto on_done) {
  walk(task, &Task::done, [&](Task& ended) { end(ended, on_done); });
}

}  // namespace weft::opencl
