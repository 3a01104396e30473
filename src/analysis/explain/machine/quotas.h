#pragma once

#include <optional>
#include <vector>

#include "analysis/explain/machine/counters.h"
#include "analysis/explain/machine/quota_signs.h"

namespace weft::explain {

/// When a CPU limit kept runnable threads from running. The kernel has no event for that.
class Quotas {
 public:
  /// The part of a wait for a CPU in which a limit held the thread back.
  struct Hold {
    Timestamp ts;
    Timestamp end;
    /// The name of a counter of the cgroup; none if that is not known.
    StringId cgroup;
    /// Otherwise only the scheduler's behaviour shows it.
    bool is_counted = false;
    bool is_real_time = false;
  };

  Quotas() = default;
  Quotas(const Index& index, const MachineCounters& counters);

  /// Of the holds in `wait` that the cgroups' own figures show, the last that begins before `ts`.
  std::optional<Hold> counted_hold(const Trace& trace, const ThreadState& wait, Timestamp ts) const;
  /// The hold that the scheduler's behaviour shows; see QuotaSigns.
  std::optional<Hold> inferred_hold(const Index& index, const ThreadState& wait, CpuId cpu,
                                    Id<Sched> left) const;

 private:
  struct Cgroup {
    StringId name;
    /// In order of time, and apart. They are of all its threads that were waiting at their ends.
    std::vector<Hold> holds;
  };

  std::span<const size_t> cgroups_of(const Trace& trace, ThreadId thread) const;

  std::vector<Cgroup> cgroups_;
  Buckets<size_t> cgroups_of_process_;
  QuotaSigns signs_;
};

}  // namespace weft::explain
