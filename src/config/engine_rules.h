#pragma once

#include <string_view>
#include <vector>

#include "config/capture_config.h"

namespace weft {

/// --engine-filter: globs, COLUMN,ROW and COLUMN,ROW:COLUMN,ROW, with commas between them too.
/// Throws UsageError.
std::vector<EngineRule> parse_engine_rules(std::string_view list);

}  // namespace weft
