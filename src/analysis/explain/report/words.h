// Causes and figures in plain words.
#pragma once

#include <string>

#include "analysis/explain/explanation.h"
#include "analysis/labels.h"

namespace weft::explain {

std::string format_share(double share);

/// "logrotate held CPU 1"
std::string headline_of(const Explanation& explanation, const Cause& cause);

/// "logrotate (pid 871) held CPU 1 while infer was in preprocess"
std::string evidence_of(const Explanation& explanation, const Cause& cause);

/// The query that shows a unit's path.
std::string path_query(const Unit& unit);

}  // namespace weft::explain
