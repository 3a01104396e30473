// Causes and figures in plain words.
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

/// Whether the cause rests on a sample or an inference.
bool is_unsure(const Cause& cause);

/// "logrotate held CPU 1", with "probably" before it if it is unsure.
std::string headline_of(const Explanation& explanation, const Cause& cause,
                        bool is_doubtful = false);

/// "logrotate (pid 871) held CPU 1 while infer was in preprocess"
std::string evidence_of(const Explanation& explanation, const Cause& cause);

/// What the time was, with no claim that it is more than usual: "infer slept in preprocess"
std::string activity_of(const Explanation& explanation, const Cause& cause);

/// The query that shows a unit's path.
std::string path_query(const Unit& unit);

}  // namespace weft::explain
