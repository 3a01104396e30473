#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace weft {
namespace {

/// How many letters must be added, removed, changed or swapped with a neighbour.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> two_back(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> current(to.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    two_back.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        current[j] = std::min(current[j], two_back[j - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view given,
                                        std::span<const std::string> names) {
  constexpr size_t kLongest = 256;
  const std::string wrong = to_lower(given.substr(0, kLongest));
  std::optional<std::string> best;
  size_t best_distance = std::string::npos;
  for (const std::string& original : names) {
    const std::string name = to_lower(original);
    const size_t distance = edit_distance(wrong, name);
    const bool same_stem = std::min(name.size(), wrong.size()) >= 3 &&
                           (name.starts_with(wrong) || wrong.starts_with(name));
    if (distance < best_distance && (same_stem || distance <= wrong.size() / 3)) {
      best = original;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace weft
