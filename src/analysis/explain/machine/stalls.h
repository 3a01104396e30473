#pragma once

#include <optional>
#include <vector>

#include "analysis/explain/machine/counters.h"

namespace weft::explain {

/// The times when a busy CPU did not run, as when a hypervisor took it. A busy CPU gets a timer
/// tick at fixed moments, so one whose tick comes late was not running when the tick was due.
class CpuStalls {
 public:
  struct Stall {
    /// The CPU's last sign of life. It stopped at some time between this and `ts`.
    Timestamp earliest;
    Timestamp ts;
    Timestamp end;
    CpuId cpu;
  };

  CpuStalls() = default;
  CpuStalls(const Index& index, const MachineCounters& counters);

  bool empty() const { return by_end_.empty(); }
  /// The last whose `earliest` is before `ts`.
  const Stall* last_before(CpuId cpu, Timestamp ts) const;
  /// The one of any CPU that ended as the interrupts that it had kept waiting came, at `ts`.
  const Stall* ended_at(Timestamp ts) const;

 private:
  std::vector<std::vector<Stall>> by_cpu_;
  std::vector<Stall> by_end_;
};

}  // namespace weft::explain
