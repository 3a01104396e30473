// The text log, which docs/text.md describes.
#pragma once

#include <span>

#include "base/file.h"
#include "trace/builder.h"

namespace weft::text {

/// Whether any line is one of ours. A program's own output may come before the first.
bool is_text_log(const File& file);

/// Adds to what `builder` already holds.
void read_text_logs(std::span<const File> files, TraceBuilder& builder);

}  // namespace weft::text
