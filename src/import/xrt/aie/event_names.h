#pragma once

#include <cstdint>
#include <string>

#include "import/xrt/aie/config.h"
#include "trace/rows.h"

namespace weft::xrt::aie {

constexpr Event kCall{Module::kCore, 35};
constexpr Event kReturn{Module::kCore, 36};

/// As AMD's manuals have it, or "EVENT_57". Generations differ outside the core; 0 is unknown.
std::string name_of(Event event, int64_t generation);

/// Unknown if the event is no stall of the core.
StallKind stall_kind_of(Event event);

}  // namespace weft::xrt::aie
