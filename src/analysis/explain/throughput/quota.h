// How long a limit on CPU time kept a thread from running.
#pragma once

#include <optional>

#include "analysis/explain/throughput/spell.h"
#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {

/// The quota that held the thread longest, if any did, with the share of the spell for them all.
std::optional<Resource> find_quota(const Index& index, ThreadId thread, const Spell& spell,
                                   const Coverage& watched);

}  // namespace weft::explain
