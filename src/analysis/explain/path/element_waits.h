// The waits that are particular to a pipeline of elements.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// The turn of the stage that was too slow, for a frame that has waited behind `ahead` since
/// `from`. That is `ahead` itself, or a turn behind a full queue. There is none if the thread was
/// held up, by the clock or for want of a CPU.
TurnId find_pacing_turn(const Trail& trail, Timestamp from, TurnId ahead);

/// If the thread has slept for the clock since `from`, that has made up for all earlier delays.
/// Then this takes the trail back to `floor`, and all the time before that sleep counts to it.
bool add_wait_behind_clock(Trail& trail, Timestamp from, Timestamp floor, ThreadId thread);

/// If the thread sleeps in a queue and no waker is known, adds a wait for the stage behind that.
bool add_wait_for_room(Trail& trail, Timestamp from, ThreadId thread);

/// If an element has kept the frame while its thread went on to later ones, as an encoder does that
/// looks ahead, adds that time. The thread has just taken the frame up again.
bool add_time_kept(Trail& trail, Timestamp floor, ThreadId thread);

}  // namespace weft::explain
