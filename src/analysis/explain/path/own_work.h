#pragma once

#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Fills and flushes `trail` for each of the unit's turns and runs, on its path or not.
void list_own_work(Trail& trail, UnitId unit);

}  // namespace weft::explain
