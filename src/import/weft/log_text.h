#pragma once

#include <string>

#include "import/weft/record_cursor.h"

namespace weft {

/// What printf would have printed, given the values that are next in a log's record.
std::string format_log(const char* format, Record& values);

}  // namespace weft
