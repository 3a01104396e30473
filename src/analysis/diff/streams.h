#pragma once

#include <vector>

#include "analysis/diff/diff.h"

namespace weft::diff {

/// Counts the frames, misses and drops of each stream, in order of name. `errors` is the
/// half-width of an interval.
std::vector<StreamComparison> compare_streams(const Trace& old_trace, const Trace& new_trace,
                                              double errors);

}  // namespace weft::diff
