#pragma once

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace weft::perfetto {

/// A multimap that is built once, at no cost in memory beyond its distinct pairs.
template <typename Key, typename Value>
class SortedPairs {
 public:
  using Pair = std::pair<Key, Value>;

  SortedPairs() = default;
  explicit SortedPairs(std::vector<Pair> pairs) : pairs_(std::move(pairs)) {
    std::ranges::sort(pairs_);
    pairs_.erase(std::unique(pairs_.begin(), pairs_.end()), pairs_.end());
  }

  /// The values of `key`, in ascending order.
  auto operator[](Key key) const {
    return std::ranges::equal_range(pairs_, key, {}, &Pair::first) | std::views::values;
  }

 private:
  std::vector<Pair> pairs_;
};

}  // namespace weft::perfetto
