// How the limits of JSON files are put to the user.
#pragma once

#include <string_view>

#include "import/common/limits.h"
#include "import/common/repairs.h"

namespace weft::json {

// The details of "event_beyond_limit".
constexpr std::string_view kNestingLimit = "nesting deeper than 128";
constexpr std::string_view kKeyLimit = "an argument's key of over 4 KiB";
constexpr std::string_view kStringLimit = "a string of over 16 MiB";
constexpr std::string_view kEventLimit = "an event of over 64 MiB";
constexpr std::string_view kAllKeysLimit = "so many arguments that their keys take over 8 MiB";
constexpr std::string_view kTimeLimit = "a time beyond 2^62 ns; ts and dur must be microseconds";
static_assert(limits::kNesting == 128 && limits::kKeyBytes == 4 * kKiB &&
              limits::kStringBytes == 16 * kMiB && limits::kEventBytes == 64 * kMiB &&
              limits::kAllKeysBytes == 8 * kMiB);

}  // namespace weft::json
