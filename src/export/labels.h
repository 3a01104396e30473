// What the exports for timelines call the events that have no name of their own.
#pragma once

#include <string>
#include <string_view>

#include "trace/drawn_rows.h"

namespace weft {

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
