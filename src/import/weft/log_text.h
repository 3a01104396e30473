#pragma once

#include <string>

#include "import/weft/record_cursor.h"
#include "trace/rows.h"

namespace weft {

/// The first word of a kLog.
inline LogLevel read_log_level(Record& record) {
  return static_cast<LogLevel>(std::clamp<int64_t>(record.payload.read<int64_t>(), 1, 6) - 1);
}

/// What printf would have printed, given the values that are next in a log's record.
std::string format_log(const char* format, Record& values, bool has_narrow_long);

}  // namespace weft
