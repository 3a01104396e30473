#include "import/weft/core_causality.h"

#include <algorithm>
#include <utility>

namespace weft {

void CoreCausality::enter(TaskId id, bool is_run, Timestamp ts, RecordedClock& clock,
                          TraceBuilder& builder) {
  if (!id) return;
  const Task task = builder[id];
  if (id != task_) {
    *this = {};
    task_ = id;
    shift_ = std::max<Duration>(0, task.submit_ts.value_or(ts) - ts);
    clock.admit_error(shift_);
    if (shift_ != 0) builder.count("task_run_moved_after_submit");
  }
  ++depth_;
  if (is_run && task.done_ts.value_or(ts) >= ts + shift_) done_ = task.done_ts;
}

void CoreCausality::leave(TaskId id, bool is_run) {
  if (!id || id != task_) return;
  if (is_run) done_ = {};
  if (--depth_ == 0) *this = {};
}

Timestamp CoreCausality::place(Timestamp ts, Timestamp previous, const RecordedClock& clock,
                               TraceBuilder& builder) {
  ts = std::max(ts + shift_, previous + 1);
  // Beyond the error, it is the host that spoke too soon.
  if (!done_ || ts <= *done_ || ts - *done_ > clock.known_error() + shift_) return ts;
  if (!std::exchange(has_counted_done_, true)) builder.count("task_run_moved_before_done");
  return std::max(*done_, previous);
}

}  // namespace weft
