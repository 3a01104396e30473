// What a Python thread waits for, as far as the stack at which it blocked tells.
#pragma once

#include "analysis/explain/index.h"

namespace weft::explain {

/// An event loop with nothing to do.
bool waits_for_events(const Stacks& stacks, CallsiteId stack);
/// A lock of `threading`, on which its queues, events and futures rest too.
bool waits_for_thread(const Stacks& stacks, CallsiteId stack);
/// "GIL" if it waits for that, and else empty.
std::string_view lock_in(const Stacks& stacks, CallsiteId stack);

/// Whether the sleep is part of a wait for a stated lock, or its stack shows the GIL.
bool is_lock_wait(const Index& index, const ThreadState& sleep);

}  // namespace weft::explain
