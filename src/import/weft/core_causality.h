#pragma once

#include "import/weft/clocks.h"
#include "trace/builder.h"

namespace weft {

/// Clock error must not put an effect before its cause. So what a core does for a task moves, all
/// together, to after the host's submit; and ends, as far as the error allows, by the host's done.
/// The core's events keep their order. The host's side must have been read first.
class CoreCausality {
 public:
  /// A run or a task scope begins at `ts`, by the clock's fit.
  void enter(TaskId id, bool is_run, Timestamp ts, RecordedClock& clock, TraceBuilder& builder);
  /// After its end has been placed.
  void leave(TaskId id, bool is_run);

  /// Where an event goes that follows one at `previous`.
  Timestamp place(Timestamp ts, Timestamp previous, const RecordedClock& clock,
                  TraceBuilder& builder);

 private:
  TaskId task_;
  int depth_ = 0;
  Duration shift_ = 0;
  MaybeTime done_;
  bool has_counted_done_ = false;
};

}  // namespace weft
