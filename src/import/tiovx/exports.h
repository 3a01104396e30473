#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "import/tiovx/faults.h"
#include "import/tiovx/log.h"

namespace weft::tiovx {

/// The exports in the `content` of one input: several if files were joined. It must begin with a
/// table of names.
std::vector<EventLog> read_exports(std::string_view content, size_t file, Faults& faults);

}  // namespace weft::tiovx
