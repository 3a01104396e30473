// Finding a frame's critical path, backward from its end. What the program recorded leads the way:
// frame scopes, task waits and dependencies. The scheduler's events explain the time within them.
#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Fills `trail` with steps that cover the unit's time.
void walk_path(Trail& trail, UnitId unit);

/// Fills and flushes `trail` for each of the unit's turns and runs, on its path or not.
void walk_own_work(Trail& trail, UnitId unit);

}  // namespace weft::explain
