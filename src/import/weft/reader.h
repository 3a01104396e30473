#pragma once

#include <span>

#include "base/file.h"
#include "trace/builder.h"
#include "trace/window.h"

namespace weft {

/// By content. A file whose first block is damaged is still one.
bool is_weft_file(const File& file);

/// Reads every note, and the chunks that `window` needs. Returns the window to cut the trace to,
/// which is narrower for a snapshot, or a recording that started late.
Window read_weft_files(std::span<const File> files, const Window& window, TraceBuilder& builder);

}  // namespace weft
