// Calls of probed Python functions are a program's ordinary slices and frames. This adds what the
// program could not know when it began them; see format/calls.h.
#pragma once

#include <set>

#include "trace/builder.h"

namespace weft {

/// The ids of the native functions whose names turned out to mean Python functions.
std::set<uint16_t> withdrawn_native_functions(const TraceBuilder& builder);

/// Marks the calls that threw, and removes those of functions that were not meant. Ids of slices
/// and frames that are held elsewhere become stale.
void complete_python_calls(TraceBuilder& builder);

}  // namespace weft
