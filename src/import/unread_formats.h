#pragma once

#include <span>
#include <string>
#include <string_view>

#include "import/format.h"

namespace weft {

/// The error for a file that no reader takes. It names the format, if `head`, the start of the
/// content, shows one.
std::string why_unreadable(const std::string& path, std::string_view head,
                           std::span<const ImportFormat> formats);

}  // namespace weft
