// A frame counts from when it was due, which may be before its thread is seen to wake.
#pragma once

#include "analysis/explain/machine/stalls.h"
#include "analysis/explain/path/trail.h"
#include "base/rhythm/cutter.h"

namespace weft::explain {

/// Whether the machine kept the thread asleep after `due`. It needs only the index's CPUs.
rhythm::Held was_held(const Index& index, const CpuStalls& stalls, ThreadId thread,
                      const rhythm::Sleep& sleep, Timestamp due);

/// If the trail's frame was due during `sleep`, and what kept its CPU since can be told, adds that
/// back to `from`. Returns whether it did.
bool add_late_wake(Trail& trail, Timestamp from, const ThreadState& sleep);

}  // namespace weft::explain
