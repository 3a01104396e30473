// Units that are made from the wake-ups of threads. These need only the index's states and CPUs.
#pragma once

#include <string>

#include "analysis/explain/index.h"

namespace weft::explain {

/// Of the threads with that name, or that id. Throws if none of them wakes regularly.
void take_thread(const std::string& name, Index& index);

/// Of the regular threads that matter most, if they say more than the units that were guessed from
/// slices, which they then replace. With `has_deadline`, the recorder has watched those threads.
void take_regular_threads(bool has_deadline, Index& index);

/// "audio, render and 2 more"
std::string list_threads(const Trace& trace, std::span<const ThreadId> threads);

}  // namespace weft::explain
