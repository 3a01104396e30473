// Where a path leaves the user's Python code for a process that has none, such as a server or a
// tool. The function that made the call is the one that the user can change.
#pragma once

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// The last in the activity's chain that may have waited in the user's Python code. Null if there
/// is none, or if the activity is Python's itself.
const Waiter* python_caller_of(const Index& index, const Activity& activity);

}  // namespace weft::explain
