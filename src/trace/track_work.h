// Slices and task runs as one series. Other tracers' files often give one interval as both.
#pragma once

#include <functional>

#include "trace/trace.h"

namespace weft {

/// Something that took time on a track.
struct TrackWork {
  enum class Kind : uint8_t {
    kScope,
    kOperator,  // part of a task, or of an engine's work
    kRun,       // of a task: a node, in TIOVX
    kTarget     // a slice that only says that its engine was busy
  };

  Kind kind{};
  Timestamp ts;
  Duration dur = 0;
  StringId name;
  StringId category;
  TrackId track;
  FrameId frame;
  TaskId task;
  SliceId slice;  // none for a run that is no slice too
  ArgSetId args;
  bool incomplete = false;
  Id<TaskRun> run;  // if there is no `slice`
};

TrackWork work_of(const Trace& trace, Id<TaskRun> id);

/// In order of time, and what encloses first. A run that is also a slice comes once.
void for_each_work(const Trace& trace, const std::function<void(const TrackWork&)>& visit);

}  // namespace weft
