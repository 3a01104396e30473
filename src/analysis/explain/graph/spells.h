// A thread that polls, or whose waits time out, sleeps in even spells.
#pragma once

#include "base/units.h"

namespace weft::explain {

/// A late timer stretches a spell, but seldom threefold.
inline bool are_even(Duration one, Duration other) { return one / 3 < other && other / 3 < one; }

/// Against a length that is known, a spell must fit better. No timer is early.
inline bool is_time_out(Duration spell, Duration time_out) {
  return spell > time_out - time_out / 8 && spell < time_out + time_out / 2;
}

}  // namespace weft::explain
