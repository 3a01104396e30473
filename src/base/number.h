#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace weft {

/// Nothing unless all of `text` is one number that fits. `base` is for an integer.
template <typename Value, typename... Base>
std::optional<Value> parse_as(std::string_view text, Base... base) {
  Value value{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value, base...);
  return failure == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace weft
