#pragma once

#include <map>
#include <string>

namespace weft {

/// The variables that make a command load the adapters installed beside this program.
std::map<std::string, std::string> adapter_variables();

}  // namespace weft
