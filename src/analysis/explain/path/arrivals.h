// Which of a frame's other work a thread was waiting for, where no wake-up or mark says so.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// The moment at which the frame came from somewhere else.
struct Arrival {
  Timestamp ts = kMinTimestamp;
  Place place;
};

/// What last handed the frame on, before `thread` took it up at the trail's end. With no such work,
/// it is the frame's begin.
Arrival last_hand_over(const Trail& trail, ThreadId thread);

/// If `thread` is about to submit a batch with the frame in it: the last of the later frames to get
/// there, after `from`. There may be none.
Arrival last_of_batch(const Trail& trail, ThreadId thread, Timestamp from);

/// The latest work that ended after `from`, for which the thread of `turn` evidently waited in it:
/// by polling, by spinning, or in a sleep that the end cut short. With no place, there is none
/// after its `ts`.
Arrival last_join(const Trail& trail, TurnId turn, Timestamp from);

}  // namespace weft::explain
