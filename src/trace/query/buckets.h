#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "trace/pages.h"

namespace weft {

/// A list of items for each of a range of keys, in two allocations.
template <typename Item>
class Buckets {
 public:
  Buckets() = default;

  /// `fill(add)` is called twice, and must call `add(key, item)` alike. Keys beyond the range,
  /// such as that of an id which is none, are left out.
  Buckets(size_t keys, auto fill) {
    fill([&](size_t key, const Item&) {
      if (key >= keys) return;
      if (starts_.empty()) starts_.resize(keys + 2);
      ++starts_[key + 2];
    });
    if (starts_.empty()) return;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    pages_.grow_to(size() * sizeof(Item));
    fill([&, items = items()](size_t key, const Item& item) {
      if (key < keys) items[starts_[key + 1]++] = item;
    });
    starts_.pop_back();
  }

  /// Zero if there are no items.
  size_t keys() const { return starts_.empty() ? 0 : starts_.size() - 1; }
  size_t size() const { return starts_.empty() ? 0 : starts_.back(); }
  /// How many items the keys before this one have.
  size_t offset_of(size_t key) const { return starts_[key]; }

  std::span<const Item> operator[](size_t key) const {
    if (key >= keys()) return {};
    return {items() + starts_[key], items() + starts_[key + 1]};
  }

  void sort_each(auto key_of) {
    for (size_t key = 0; key < keys(); ++key) {
      const std::span list(items() + starts_[key], items() + starts_[key + 1]);
      if (!std::ranges::is_sorted(list, {}, key_of)) std::ranges::stable_sort(list, {}, key_of);
    }
  }

 private:
  Item* items() const { return static_cast<Item*>(pages_.data()); }

  std::vector<uint32_t> starts_;
  Pages pages_;
};

}  // namespace weft
