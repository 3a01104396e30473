#pragma once

#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace weft::diff {

/// What the readers said, and what limits a comparison that is otherwise complete.
std::vector<std::string> warnings_about(const Diff& diff, const Trace& old_trace,
                                        const Trace& new_trace);

}  // namespace weft::diff
