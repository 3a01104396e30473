#pragma once

#include <span>
#include <string>

#include "cli/output_formats.h"

namespace weft {

/// The HTML report, under each of its extensions.
std::span<const OutputFormat> report_formats();

/// What a page calls the traces: their names, without the folders of whoever made it.
std::string title_of(std::span<const std::string> inputs);

}  // namespace weft
