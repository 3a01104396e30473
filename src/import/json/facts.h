#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "import/json/event.h"
#include "import/json/recording.h"

namespace weft::json {

/// Takes a member that stands beside traceEvents into `metadata`, and what it says of the clock
/// into the time base.
void add_facts(std::string_view key, std::span<const Leaf> leaves, uint64_t offset,
               Recording& recording);

}  // namespace weft::json
