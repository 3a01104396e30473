// The text log, which docs/text.md describes.
#pragma once

#include "base/file.h"
#include "trace/trace.h"

namespace weft::text {

void write_trace(const Trace& trace, const File& file);

}  // namespace weft::text
