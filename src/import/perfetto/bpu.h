#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>

#include "trace/builder.h"

namespace weft::pftrace {

/// The slices that Horizon's converter makes of a BPU's trace. A task's slice on the track `BPU0`
/// lasts from its arrival to the reply, and the one on `bpu0_running` while it executes.
class BpuSlices {
 public:
  explicit BpuSlices(TraceBuilder& builder);

  bool empty() const { return slices_.empty(); }
  bool has(SliceId slice) const { return slices_.contains(slice); }
  /// By a flow.
  void assign(SliceId slice, TaskId task);

  /// Moves each core's executions to its engine, and adds their runs. One that no flow reaches goes
  /// to the task with its ids, or else makes a task.
  void add_runs();
  /// Adds the firmware's ids of a task to the current set of arguments.
  void add_ids_of(TaskId task) const;

 private:
  struct FirmwareIds {
    std::optional<int64_t> uid;
    std::optional<int64_t> task_id;

    auto operator<=>(const FirmwareIds&) const = default;
  };

  FirmwareIds ids_of(SliceId slice) const;
  void add_run(SliceId id, TaskId task, StringId engine);

  TraceBuilder& builder_;
  std::map<SliceId, TaskId> slices_;
  std::map<TaskId, FirmwareIds> task_ids_;
};

}  // namespace weft::pftrace
