// Finds the rows that belong to an id without a search, since an export asks for every id.
#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// Where each id stands in a sorted series of ids.
template <typename Key>
class Groups {
 public:
  Groups() = default;
  explicit Groups(const std::ranges::range auto& sorted_keys) {
    uint32_t position = 0;
    for (const Key key : sorted_keys) {
      if (!key) break;  // none sorts last
      while (starts_.size() <= key.index()) starts_.push_back(position);
      ++position;
    }
    starts_.push_back(position);
  }

  /// Its first position, and the one after its last.
  std::pair<uint32_t, uint32_t> operator[](Key key) const {
    if (uint64_t{key.index()} + 1 >= starts_.size()) return {};
    return {starts_[key.index()], starts_[key.index() + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
};

/// `args[set]` is `trace.args_of(set)`.
class ArgSets {
 public:
  explicit ArgSets(const Trace& trace)
      : args_(trace.args), groups_(trace.args.column<&Arg::arg_set_id>()) {}

  auto operator[](ArgSetId set) const {
    const auto [first, end] = groups_[set];
    return std::views::iota(first, end) |
           std::views::transform([this](uint32_t index) { return args_[Id<Arg>(index)]; });
  }

 private:
  const Table<Arg>& args_;
  Groups<ArgSetId> groups_;
};

/// A multimap that is built once.
template <typename Key, typename Value>
class SortedPairs {
 public:
  SortedPairs() = default;
  explicit SortedPairs(std::vector<std::pair<Key, Value>> pairs) {
    std::ranges::stable_sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    groups_ = Groups<Key>(pairs | std::views::keys);
    for (const auto& [key, value] : pairs) values_.push_back(value);
  }

  /// The distinct values of `key`, in ascending order.
  std::span<const Value> operator[](Key key) const {
    const auto [first, end] = groups_[key];
    return std::span(values_).subspan(first, end - first);
  }

 private:
  Groups<Key> groups_;
  std::vector<Value> values_;
};

}  // namespace weft
