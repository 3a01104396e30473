// What cpus.cc, for running threads, shares with cpu_waits.cc, for those that wait.
#pragma once

#include <optional>

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Adds one step, which ends early at the edge of a slice.
void add_slice(Trail& trail, Timestamp from, Activity activity);

/// Adds a step in which the machine kept the thread of `activity` from its work, whichever slice
/// that was in.
void add_hindrance(Trail& trail, Timestamp from, Activity activity);

/// If `cpu` was stalled or in an interrupt, adds that to `thread`'s time, and returns nothing.
/// Otherwise returns since when it has been neither.
std::optional<Timestamp> add_interruption(Trail& trail, Timestamp from, CpuId cpu, ThreadId thread,
                                          Evidence evidence);

/// What it is when `cpu` does not run: the hypervisor's doing if there is one, and else unknown.
Activity stall_of(const Index& index, CpuId cpu, ThreadId thread, Evidence evidence);

}  // namespace weft::explain
