// What the exports for timelines call the events that have no name of their own.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "trace/rows.h"

namespace weft {

/// A moment of a task's life on the host.
struct TaskStage {
  std::string_view name;
  MaybeTime Task::* ts;
  ThreadId Task::* thread;
  bool precedes_runs;  // when they have the same time
};

inline constexpr std::array kTaskStages = {
    TaskStage{"create", &Task::create_ts, &Task::create_utid, true},
    TaskStage{"submit", &Task::submit_ts, &Task::submit_utid, true},
    TaskStage{"wait", &Task::wait_ts, &Task::wait_utid, false},
    TaskStage{"done", &Task::done_ts, &Task::done_utid, false},
    TaskStage{"release", &Task::release_ts, &Task::release_utid, false},
};

inline std::string label_of(const TaskStage& stage, std::string_view task) {
  return std::string(stage.name).append(" ").append(task);
}

/// Perfetto picks a colour by the name less its digits, so each status has one of its own.
inline std::string label_of(const Frame& frame) {
  const std::string label = "frame " + std::to_string(frame.number);
  return frame.status == FrameStatus::kOk ? label
                                          : std::string(name_of(frame.status)) + ' ' + label;
}

inline std::string label_of(const Stall& stall) {
  return stall.kind == StallKind::kUnknown ? "stall" : std::string(name_of(stall.kind)) + " stall";
}

}  // namespace weft
