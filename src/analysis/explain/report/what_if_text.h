#pragma once

#include <string>

#include "analysis/explain/replay/what_if.h"

namespace weft::explain {

/// The end of the report for people: the answer that was asked for, or else the advice.
std::string describe_what_if(const Explanation& explanation, const replay::WhatIf& what_if);

/// What the trace cannot tell about a prediction, one sentence each.
std::vector<std::string> list_caveats(const Explanation& explanation,
                                      const replay::Prediction& prediction);

/// "resize=0.5"
std::string as_argument(const replay::Change& change);

}  // namespace weft::explain
