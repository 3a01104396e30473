#pragma once

#include "analysis/explain/replay/what_if.h"
#include "analysis/json.h"

namespace weft::explain {

/// Adds the keys `what_if` and `advice` to a stream's object. Each is null where it does not apply.
void add_what_if(const Explanation& explanation, const replay::WhatIf& what_if, StringId stream,
                 Json& object);

}  // namespace weft::explain
