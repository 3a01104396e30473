// How much of the time the threads, engines and CPUs that a stream needs were in use.
#pragma once

#include <vector>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/throughput/spell.h"
#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {

/// Whether any has next to no time free, if only since it waits for another stage.
bool is_any_full(std::span<const Resource> resources);

/// A quota or a rank that is the limit first, or else the bottleneck, and then the busiest.
/// `collectives` are the edges of `link_collectives`.
std::vector<Resource> find_resources(const Index& index, const Spell& spell, const Watched& watched,
                                     const Edges& collectives);

}  // namespace weft::explain
