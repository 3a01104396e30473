// A run is ready once its task is submitted, what it depends on is done, and its engine is free.
#pragma once

#include "analysis/explain/index.h"

namespace weft::explain {

/// No time is later than the run's start.
struct Readiness {
  MaybeTime submitted;
  /// The last to end of its dependencies, its task's earlier work and the runs ahead of it.
  TaskId awaited;
  Timestamp released = kMinTimestamp;
  /// Whether `awaited` is a dependency that ran on another engine.
  bool is_dependency = false;
  /// Whether the trace shows that nothing else held the run back. It does not for an engine's first
  /// run, which may have waited behind work from before the trace, nor across lost events.
  bool is_known = false;

  Timestamp ts() const { return std::max(released, submitted.value_or(kMinTimestamp)); }
};

/// Where the submit is known by the start of a call, the host has the task until that returns,
/// unless the call goes on to wait for the run.
MaybeTime end_of_submit(const Index& index, const Task& task, Timestamp start);

/// Not every producer records that one queue waits for another. This is a run on another engine of
/// the device that lasted for most of the time since `ready`, and whose end `run` followed at once.
Id<TaskRun> unrecorded_dependency(const Index& index, const TaskRun& run, Timestamp ready);

/// A GPU profile does not record every wait of one stream for another. So a long wait since
/// `ready`, while another stream was at work, is no sign of a late dispatch.
bool may_wait_for_other_stream(const Index& index, const TaskRun& run, Timestamp ready);

/// The run must have a task.
Readiness readiness_of(const Index& index, const TaskRun& run);

}  // namespace weft::explain
