// The part of a path that leads through tasks.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Walks back from the task's end, through its runs and its waits for an engine, but not beyond
/// `floor`. Returns what it had waited for before: a task, or the thread that submitted it.
Place follow_task(Trail& trail, TaskId task, Timestamp floor);

/// Adds a run's operators and stalls, back to `from`.
void add_run(Trail& trail, Timestamp from, const TaskRun& run);

/// The task had finished by `from`, and `waiter` did not know yet.
void add_completion(Trail& trail, Timestamp from, TaskId task, ThreadId waiter);

/// The unit was held up by a task of an earlier frame.
void add_queue_behind(Trail& trail, Timestamp from, TaskId ahead, ThreadId thread = {});

}  // namespace weft::explain
