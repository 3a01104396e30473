#include "config/values.h"

#include <fmt/core.h>

#include "base/number.h"

namespace weft {

UsageError unknown_choice(std::string_view text, std::span<const std::string_view> accepted) {
  return UsageError(fmt::format("\"{}\" is not known; use {}", text, list_choices(accepted)));
}

std::string list_choices(std::span<const std::string_view> names) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i != 0) list += i + 1 == names.size() ? " or " : ", ";
    list += names[i];
  }
  return list;
}

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items = split(list, ',');
  if (items.empty()) throw UsageError("the list is empty");
  return items;
}

std::optional<uint64_t> to_number(std::string_view text) { return parse_as<uint64_t>(trim(text)); }

std::optional<Duration> shorter(std::optional<Duration> left, std::optional<Duration> right) {
  return !left || (right && *right < *left) ? right : left;
}

}  // namespace weft
