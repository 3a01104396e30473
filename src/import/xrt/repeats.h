// XRT's layers are built on each other, and each reports the work that passes through it.
#pragma once

#include <vector>

#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// Keeps one of the events that are in several files, and of each transfer the topmost layer's
/// account. Leaves the spans in order of time.
void drop_repeats(std::vector<Span>& spans, RunBuilder& run);

}  // namespace weft::xrt
