// The values of --stacks, --per and --probe. All throw UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// 0 for "off".
uint32_t parse_stack_rate(std::string_view text);

std::string parse_function(std::string_view text);

/// A comma within brackets belongs to a name: "std::map<int, int>::*".
void add_function_globs(std::string_view list, std::vector<std::string>& globs);

}  // namespace weft
