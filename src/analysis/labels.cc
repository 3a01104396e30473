#include "analysis/labels.h"

#include <fmt/core.h>

#include "base/text.h"

namespace weft {

std::string label(std::string_view name) {
  constexpr size_t kLongestName = 120;
  if (name.size() > kLongestName) return fmt::format("{:.{}}...", printable(name), kLongestName);
  return name.empty() ? "(unnamed)" : printable(name);
}

std::string note_the_rest(size_t items, size_t shown) {
  if (items <= shown) return "";
  return fmt::format("  and {} more; --json lists all\n", format_count(items - shown));
}

}  // namespace weft
