// A thread that polls, or whose waits time out, sleeps in even spells.
#pragma once

#include "base/units.h"

namespace weft::explain {

/// A late timer stretches a spell, but seldom threefold.
inline bool are_even(Duration one, Duration other) { return one / 3 < other && other / 3 < one; }

}  // namespace weft::explain
