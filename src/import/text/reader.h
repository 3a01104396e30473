// The text log, which docs/text.md describes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trace/builder.h"

namespace weft::text {

/// Whether any line is one of ours. A program's own output may come before the first.
bool is_text_log(const std::string& path);

/// Whether `head`, the start of a file, has a sound line of ours.
bool has_whole_line(std::string_view head);
/// Nothing if its first line of ours is not `begin`.
std::optional<TimeBase> time_base_of(const std::string& path);

/// Adds to what `builder` already holds.
void read_text_logs(std::span<const std::string> paths, TraceBuilder& builder);

}  // namespace weft::text
