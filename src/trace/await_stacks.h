// The callsites of the awaits that a producer has stated. See trace/await_facts.h.
#pragma once

#include <map>

#include "trace/trace.h"

namespace weft {

/// Adds the callsites, and their binaries, that the trace lacks for its awaits.
void add_await_stacks(Trace& trace);

/// The innermost callsite for each name of an await, or none.
std::map<StringId, CallsiteId> find_await_stacks(const Trace& trace);

}  // namespace weft
