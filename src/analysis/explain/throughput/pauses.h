// A thread may run one loop for a while and then another, as in training and validation. Each is a
// stream, and the time of the one says nothing of what limits the other.
#pragma once

#include "analysis/explain/throughput/spell.h"

namespace weft::explain {

/// Leaves out the time between two of a stream's `frames` in which their thread ran another loop.
Watched without_pauses(const Index& index, std::span<const UnitId> frames, const Watched& watched);

}  // namespace weft::explain
