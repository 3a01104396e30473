#pragma once

#include <utility>
#include <vector>

#include "import/own_export/notes.h"

namespace weft::own_export {

/// Makes tasks again. A task has no event of its own: its runs and its stages tell of it.
class Tasks {
 public:
  Tasks(TraceBuilder& builder, Notes& notes) : builder_(builder), notes_(notes) {}

  /// The first event of a task has its details. None if `event` is of no task.
  TaskId find_or_add(const Drawn& event, StringId name);
  /// False for an event that lacks what the export writes.
  bool add_stage(const Drawn& event);
  /// Once all tasks are there.
  void add_dependencies();

 private:
  TraceBuilder& builder_;
  Notes& notes_;
  std::vector<std::pair<TaskId, int64_t>> dependencies_;
};

}  // namespace weft::own_export
