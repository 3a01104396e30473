// Figures, threads and frames in plain words.
#pragma once

#include <string>

#include "analysis/explain/explanation.h"
#include "analysis/labels.h"

namespace weft::explain {

std::string format_share(double share);

/// "3, 7-9 and 12 more"
std::string list_numbers(std::span<const int64_t> numbers);

/// "infer", or if others have that name, "infer (tid 903)" or "infer (server, tid 903)"
std::string thread_label(const Explanation& explanation, ThreadId thread);

/// "frame 12", or if it is of another stream than `seen_from`, "frame 12 of radar"
std::string frame_label(const Units& units, UnitId frame, UnitId seen_from);

/// The query that shows a unit's path.
std::string path_query(const Unit& unit);

}  // namespace weft::explain
