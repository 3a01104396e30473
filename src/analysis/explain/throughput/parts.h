// What threads spend their turns on.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "analysis/explain/index.h"
#include "trace/query/coverage.h"

namespace weft::explain {

/// The outermost slices of one name.
struct Part {
  StringId name;
  Duration dur = 0;
};

/// Of each thread's `counted` time within `bounds`, the longest first. A slice that stands for the
/// frame itself is no part: those within it are.
std::vector<Part> find_parts(const Index& index, const std::set<ThreadId>& threads,
                             const std::function<const Coverage&(ThreadId)>& counted,
                             Interval bounds);

/// The name of the innermost slice that holds the whole of that turn, if any does.
StringId slice_around(const Index& index, TurnId id);

}  // namespace weft::explain
