// The steps of a path on a thread, between the edges that lead into it. Each function takes the
// trail back to `from`.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// What the thread of `work` did, by the scheduler's states if there are any.
void add_states(Trail& trail, Timestamp from, const Activity& work);

/// The same for a thread whose lock was free. Where wake-ups are not seen, it seems to sleep until
/// it gets a CPU.
void add_waking(Trail& trail, Timestamp from, const Activity& work);

/// The unit waited for the thread of the turn, which had another frame.
/// The wait is named for the stage of `pacing`.
void add_queue_at_stage(Trail& trail, Timestamp from, TurnId id, TurnId pacing);

}  // namespace weft::explain
