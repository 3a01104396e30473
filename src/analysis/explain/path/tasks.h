// The steps of a path in a task, and in the waits before and after its runs. Those that are given a
// `from` take the trail back to it.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Some formats give a task's start and no engine; then this makes up a run to the trail's end.
TaskRun first_run(const Trail& trail, TaskId task);
/// Of the task's runs that began before the trail's end and ended by `limit`, the last to end.
std::optional<TaskRun> last_run(const Trail& trail, TaskId task, Timestamp limit);

/// Whether `other` is done for the same frame or batch as `task`.
bool is_same_work(const Trail& trail, TaskId other, TaskId task);
/// Whether a task that `run` depends on is only somebody else's, ahead in the same engine's queue.
bool is_merely_ahead(const Trail& trail, TaskId other, const TaskRun& run);

/// Adds a run's operators and stalls.
void add_run(Trail& trail, Timestamp from, const TaskRun& run);
/// For a slice of an engine that stands for a frame.
void add_engine_slices(Trail& trail, Timestamp from, TrackId engine);

/// From `from` on, `run` was ready. If a task of the same frame was in its way, this stops there
/// and returns it.
Lane wait_for_engine(Trail& trail, Timestamp from, const TaskRun& run);

/// The task had finished by `from`, and `waiter` did not know yet.
void add_completion(Trail& trail, Timestamp from, TaskId task, ThreadId waiter);

/// The unit was held up by a task of an earlier frame, which had its engine or its buffer.
void add_queue_behind(Trail& trail, Timestamp from, TaskId ahead, ThreadId thread = {},
                      bool is_for_buffer = false);

}  // namespace weft::explain
