// Names the function behind a piece's excess, by comparing its stacks with those of typical frames.
#pragma once

#include "analysis/explain/shares.h"

namespace weft::explain {

/// Gives `piece` its function. The parts of its excess that went to page faults, or to waits for
/// memory, become shares of their own, which are added to `others`. If Python code waited for a
/// process that has none, the function is the one that waited.
void name_function(const Index& index, const Tally::Entry& entry, std::span<const Sighting> seen,
                   const Baseline& baseline, Share& piece, Shares& others);

/// The call in which a thread waited: a function of the C library, if the stack shows one.
CallsiteId waiting_call_of(const Stacks& stacks, CallsiteId stack);

/// The call that stands for a cause, if any. Where the trace has no stacks of a thread that was
/// waited for, it is the call that waited.
CallsiteId call_of(const Stacks& stacks, const Cause& cause);

}  // namespace weft::explain
