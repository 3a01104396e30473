// The small values that options and config files have in common.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace weft {

/// "\"`text`\" is not known; use a, b or c"
UsageError unknown_choice(std::string_view text, std::span<const std::string_view> accepted);

/// The value of the choice that `text` names, in any letter case.
template <typename Value>
Value choose(std::string_view text,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (to_lower(trim(text)) == to_lower(name)) return value;
    names.push_back(name);
  }
  throw unknown_choice(text, names);
}

/// "a, b or c"
std::string list_choices(std::span<const std::string_view> names);

/// The items between commas. Throws UsageError if there are none.
std::vector<std::string_view> split_list(std::string_view list);

/// Nothing unless all of `text` is decimal digits that fit.
std::optional<uint64_t> to_number(std::string_view text);

/// The shorter of two periods, either of which may be off.
std::optional<Duration> shorter(std::optional<Duration> left, std::optional<Duration> right);

/// Runs `action`, and puts "`place`: " before the message of a UsageError from it.
template <typename Action>
void at_place(std::string_view place, const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    throw UsageError(std::string(place) + ": " + error.what());
  }
}

}  // namespace weft
