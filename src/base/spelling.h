#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft {

/// The name that was most likely meant, in any letter case: a slip away, or a longer or shorter
/// form, as dur is of duration.
std::optional<std::string> nearest_name(std::string_view given, std::span<const std::string> names);

}  // namespace weft
