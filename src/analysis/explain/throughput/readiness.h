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

/// The run must have a task.
Readiness readiness_of(const Index& index, const TaskRun& run);

}  // namespace weft::explain
