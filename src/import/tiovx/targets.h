#pragma once

#include <cstdint>
#include <map>

#include "import/tiovx/spans.h"

namespace weft::tiovx {

/// The target of each node, by their ids. The log does not say, but a target's worker logs a span
/// closely around each node that it runs. A node that is never within one is left out.
std::map<uint64_t, uint64_t> find_targets(const Spans& spans);

}  // namespace weft::tiovx
