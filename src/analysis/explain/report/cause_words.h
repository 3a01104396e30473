// Causes in plain words.
#pragma once

#include <string>

#include "analysis/explain/explanation.h"

namespace weft::explain {

/// Whether the cause rests on a sample or an inference.
bool is_unsure(const Cause& cause);

/// "logrotate held CPU 1", with "probably" before it if it is unsure.
std::string headline_of(const Explanation& explanation, const Cause& cause,
                        bool is_doubtful = false);

/// "logrotate (pid 871) held CPU 1 while infer was in preprocess"
std::string evidence_of(const Explanation& explanation, const Cause& cause);

/// What the time was, with no claim that it is more than usual: "infer slept in preprocess"
std::string activity_of(const Explanation& explanation, const Cause& cause);

}  // namespace weft::explain
