#pragma once

#include <span>

#include "cli/output_formats.h"

namespace weft {

/// The HTML report, under each of its extensions.
std::span<const OutputFormat> report_formats();

}  // namespace weft
