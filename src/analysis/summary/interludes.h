#pragma once

#include <string>
#include <vector>

#include "analysis/summary/summary.h"

namespace weft {

/// Removes lock waits, collections and imports from `slices`, where they would crowd out the
/// program's own, and returns a short table of them. It is empty if there are none.
std::string take_interludes(const Trace& trace, std::vector<SliceSummary>& slices);

}  // namespace weft
