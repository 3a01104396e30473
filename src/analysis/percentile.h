#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>

namespace weft {

/// By nearest rank: the least of `values` that `percent` of them do not exceed, and so always one
/// that occurred. Reorders `values`, which must not be empty.
template <typename Value, typename Less = std::less<>>
Value percentile(std::span<Value> values, double percent, Less less = {}) {
  // 99.9% of 1,000 must be 999, though a double holds 99.9 only roughly.
  constexpr double kBelowRounding = 1 - 1e-14;
  const double rank =
      std::ceil(percent / 100 * static_cast<double>(values.size()) * kBelowRounding);
  const auto chosen = values.begin() + std::max<ptrdiff_t>(static_cast<ptrdiff_t>(rank) - 1, 0);
  std::nth_element(values.begin(), chosen, values.end(), less);
  return *chosen;
}

}  // namespace weft
