// What the TYPE of an event line means, and the cells that follow it.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "import/xrt/cells.h"
#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// The MAPPING section of one file.
using Mapping = std::unordered_map<int64_t, StringId>;

/// Gives a span that has its row its kind, layer and stall. `layer` is the file's.
void classify(Span& span, std::string_view type, Layer layer, const RunBuilder& run);

/// Gives a classified span its name and arguments, from the cells of its start.
void describe(Span& span, std::string_view type, Cells extras, const Mapping& mapping,
              RunBuilder& run);

}  // namespace weft::xrt
