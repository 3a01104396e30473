#pragma once

#include <vector>

#include "import/tiovx/faults.h"
#include "import/tiovx/log.h"

namespace weft::tiovx {

/// Joins exports, given in any order, into one log for each run of a program, the earliest first.
/// A graph that reuses the ids of a released one begins another log, of the same device.
/// Records that several exports share are taken once.
std::vector<EventLog> join_exports(std::vector<EventLog> exports, Faults& faults);

}  // namespace weft::tiovx
