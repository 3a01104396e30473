// What `weft explain` finds, as tables for SQL and the exports. It is derived from a Trace on
// demand.
#pragma once

#include "trace/stack_rows.h"
#include "trace/strings.h"

namespace weft {

/// One step of a slow frame's critical path.
struct PathStep {
  Timestamp ts;
  Duration dur = 0;
  StringId stream;
  int64_t number = 0;
  FrameId frame_id;
  StringId kind;
  StringId culprit;
  ThreadId utid;
  SliceId slice_id;
  TaskId task_id;
  CpuId cpu;
  FrameId other_frame_id;
  StringId evidence;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &PathStep::ts, kBeginColumn},
                      Field{"dur", &PathStep::dur, kLengthColumn},
                      Field{"stream", &PathStep::stream, kDistinctNameColumn},
                      Field{"number", &PathStep::number},
                      Field{"frame_id", &PathStep::frame_id},
                      Field{"kind", &PathStep::kind},
                      Field{"culprit", &PathStep::culprit},
                      Field{"utid", &PathStep::utid},
                      Field{"slice_id", &PathStep::slice_id},
                      Field{"task_id", &PathStep::task_id},
                      Field{"cpu", &PathStep::cpu, kCpuColumn},
                      Field{"other_frame_id", &PathStep::other_frame_id},
                      Field{"evidence", &PathStep::evidence}};
  }
};

struct FrameCause {
  StringId stream;
  int64_t number = 0;
  FrameId frame_id;
  uint32_t rank = 0;
  StringId kind;
  StringId culprit;
  ThreadId utid;
  SliceId slice_id;
  Duration dur = 0;
  Duration excess_ns = 0;
  int64_t origin_frame = 0;
  StringId evidence;
  StringId function;
  CallsiteId callsite_id;

  static constexpr auto fields() {
    return std::tuple{Field{"stream", &FrameCause::stream, kDistinctNameColumn},
                      Field{"number", &FrameCause::number},
                      Field{"frame_id", &FrameCause::frame_id},
                      Field{"rank", &FrameCause::rank},
                      Field{"kind", &FrameCause::kind},
                      Field{"culprit", &FrameCause::culprit},
                      Field{"utid", &FrameCause::utid},
                      Field{"slice_id", &FrameCause::slice_id},
                      Field{"dur", &FrameCause::dur, kDurationColumn},
                      Field{"excess_ns", &FrameCause::excess_ns, kDurationColumn},
                      Field{"origin_frame", &FrameCause::origin_frame},
                      Field{"evidence", &FrameCause::evidence},
                      Field{"function", &FrameCause::function},
                      Field{"callsite_id", &FrameCause::callsite_id}};
  }
};

/// Its text is in its own `strings`, and all other ids are the trace's.
struct Diagnosis {
  StringPool strings;
  /// In order of time.
  Table<PathStep> critical_path;
  Table<FrameCause> causes;
};

}  // namespace weft
