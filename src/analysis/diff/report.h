#pragma once

#include <string>

#include "analysis/diff/diff.h"

namespace weft::diff {

/// Without the warnings, which belong on stderr.
std::string as_text(const Diff& diff);
std::string as_json(const Diff& diff);

}  // namespace weft::diff
