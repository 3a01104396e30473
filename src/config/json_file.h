#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "config/config_file.h"

namespace weft {

/// A key as it is compared: in lower case, and without spaces around it.
std::string plain_key(const std::string& key);

/// Allows comments, and no key twice. Tells `see_key` of each plain key, with its depth from 1 and
/// its line. Throws UsageError.
nlohmann::json parse_json(const ConfigFile& file,
                          const std::function<void(const std::string&, int, int)>& see_key = {});

}  // namespace weft
