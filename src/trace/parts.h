// How a trace tells of the parts of a rotated recording that it was read without.
#pragma once

#include <string_view>

namespace weft {

/// In `metadata`, with the value "earlier" or "later".
constexpr std::string_view kPartsNotReadKey = "parts not read";
/// The source of a row of `loss`.
constexpr std::string_view kMissingPartSource = "rotation";

}  // namespace weft
