// By how much the times of two lanes may be off against each other. A device has its own timer, and
// each trace of a merge is only as exact as its alignment.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "analysis/explain/lane.h"
#include "analysis/explain/thresholds.h"
#include "trace/trace.h"

namespace weft::explain {

using ClockId = Id<Clock>;

class ClockErrors {
 public:
  /// Of the clocks that two sides do not share, the worst of each. Either may be none.
  using Worst = std::array<ClockId, 2>;

  explicit ClockErrors(const Trace& trace);

  Worst between(Lane one, Lane other) const {
    return sets_.size() == 1 ? Worst() : between(set_of(one), set_of(other));
  }
  /// Between what a thread recorded, and what the kernel says of it.
  Worst against_kernel(ThreadId thread) const {
    if (kernel_sets_.empty() || !kernel_sets_[thread.index()]) return {};
    return between(set_of({thread}), kernel_sets_[thread.index()]);
  }

  Duration size_of(ClockId clock) const {
    return clock ? std::min(trace_.clocks[clock].error_ns.value_or(kUnknownError), kUnknownError)
                 : 0;
  }
  Duration size_of(const Worst& worst) const { return size_of(worst[0]) + size_of(worst[1]); }

 private:
  /// The clocks that something is on, in order.
  using ClockSet = std::vector<ClockId>;
  using SetId = Id<ClockSet>;

  SetId add_set(ClockSet set);
  SetId set_of(Lane lane) const;
  Worst between(SetId one, SetId other) const;
  void place_tasks(const std::map<StringId, ClockSet>& of_device, const ClockSet& of_any_device);
  void place_kernel_events(const std::map<CpuId, ClockSet>& of_cpu);

  const Trace& trace_;
  /// Each once. The first is empty, and is that of whatever has none in the lists below.
  std::vector<ClockSet> sets_;
  std::map<ClockSet, SetId> set_ids_;
  std::vector<SetId> process_sets_;
  std::vector<SetId> task_sets_;
  /// By thread: that of its scheduler states, or none if it has none. Empty without a merge.
  std::vector<SetId> kernel_sets_;
};

}  // namespace weft::explain
