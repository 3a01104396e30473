#pragma once

#include <span>
#include <string>

#include "import/format.h"
#include "trace/trace.h"
#include "trace/window.h"

namespace weft {

/// Reads trace files, recognised by content, onto one timeline: Weft's own, and those of `formats`.
/// `alignments` are the values of --align. Throws for a file that cannot be read at all; lesser
/// faults are in the trace's `warnings`, `losses` and `stats`.
Trace load_trace(std::span<const std::string> paths, const Window& window = {},
                 std::span<const ImportFormat> formats = {},
                 std::span<const std::string> alignments = {});

}  // namespace weft
