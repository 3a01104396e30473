// What the scheduler's events say about one thread's time. Each function takes the trail back to
// `from`.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Adds `activity` for each slice of its thread in that time, with the slice as the culprit.
void add_slices(Trail& trail, Timestamp from, Activity activity);

/// The thread of `activity` held `cpu`: its slices, less the interrupts.
void add_running(Trail& trail, Timestamp from, CpuId cpu, const Activity& activity);

/// The thread was runnable in `state`: whatever had its CPU.
void add_wait_for_cpu(Trail& trail, Timestamp from, const ThreadState& state);
/// The same for a wait that is inferred, and that the scheduler's events show as sleep.
void add_unseen_wait_for_cpu(Trail& trail, Timestamp from, const ThreadState& state);

/// Without wake-ups in the trace, `sleep` may end with a wait for the CPU. Adds leads to the last
/// step for the outsiders that held that. It is for a thread which had reason to wake.
void suspect_unseen_wait(Trail& trail, const ThreadState& sleep);
/// The same for a sleep that the frame asked for, if the other program had only just woken, or
/// went to sleep as this thread got the CPU.
void suspect_sudden_hog(Trail& trail, const ThreadState& sleep);

/// Adds leads to the last step, for the time in it that those threads waited for a CPU.
void suspect_starved(Trail& trail, std::span<const ThreadId> threads);

}  // namespace weft::explain
