#pragma once

#include <span>
#include <string>

#include "trace/trace.h"

namespace weft {

/// Gives callsites their names, inlined calls and lines, from the files under `folders` that have
/// their binary's build id. Where that fails, the trace gets a warning.
void add_symbols(Trace& trace, std::span<const std::string> folders);

}  // namespace weft
