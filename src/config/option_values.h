// The options' values that have a syntax of their own. All throw UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/capture_config.h"

namespace weft {

/// --sources
SystemSources parse_sources(std::string_view list);

Condition parse_start_condition(std::string_view text);
Condition parse_stop_condition(std::string_view text);

/// --trigger
void add_triggers(std::string_view list, Triggers& triggers);

/// --set and --restore: PATH=VALUE
Switch parse_switch(std::string_view text);

}  // namespace weft
