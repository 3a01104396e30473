#pragma once

#include <string>

#include "analysis/diff/diff.h"

namespace weft::diff {

/// Without the warnings, which belong on stderr.
std::string as_text(const Diff& diff);
std::string as_json(const Diff& diff);

/// The first lines of the text, which give the answer.
std::string headline_of(const Diff& diff);
/// "queue of task conv"
std::string subject_of(const Diff& diff, const Comparison& comparison);

}  // namespace weft::diff
