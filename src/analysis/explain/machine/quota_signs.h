#pragma once

#include <map>
#include <vector>

#include "trace/trace.h"

namespace weft::explain {

class Index;

/// How a CPU limit shows in the scheduler's events alone: a CPU is idle though the thread is
/// runnable, or the thread is passed over until just when a new period begins.
class QuotaSigns {
 public:
  QuotaSigns() = default;
  explicit QuotaSigns(const Index& index);

  /// If the thread was held from the start of `wait` at `cpu`, until when. `left` is its last run,
  /// if it was still runnable after that. With `only_sure_signs`, its other waits prove nothing.
  MaybeTime held_until(const Index& index, const ThreadState& wait, CpuId cpu, Id<Sched> left,
                       bool only_sure_signs) const;

 private:
  bool ends_with_period(const ThreadState& wait) const;

  /// By thread: whether it ever left a CPU to the idle task while it was runnable.
  std::vector<bool> has_left_to_idle_;
  /// Where in the period a thread's long waits end, if they keep to one place.
  std::map<ThreadId, Duration> release_places_;
};

}  // namespace weft::explain
