#pragma once

#include <vector>

#include "import/own_export/drawn.h"

namespace weft::own_export {

/// Makes the frames and tasks of an export again. Each function takes the events of one category,
/// and returns false for one that lacks what the export writes. Frames come first, and then tasks.
class Work {
 public:
  Work(TraceBuilder& builder, const Renumbering<Thread>& threads)
      : builder_(builder), trace_(builder.trace()), threads_(threads) {}

  bool add_frame(const Drawn& event);
  bool add_frame_scope(const Drawn& event);
  bool add_run(const Drawn& event);
  bool add_stage(const Drawn& event);
  bool add_task_scope(const Drawn& event);
  bool add_stall(const Drawn& event);
  /// Once all tasks are there.
  void add_dependencies();

  FrameId frame_of(const Drawn& event) const { return frames_[event.number("frame_id")]; }
  TaskId task_of(const Drawn& event) const { return tasks_[event.number("task_id")]; }

 private:
  /// The first event of a task has its details.
  TaskId find_or_add_task(const Drawn& event, StringId name);

  TraceBuilder& builder_;
  Trace& trace_;
  const Renumbering<Thread>& threads_;
  Renumbering<Frame> frames_;
  Renumbering<Task> tasks_;
  std::vector<std::pair<TaskId, int64_t>> dependencies_;
};

}  // namespace weft::own_export
