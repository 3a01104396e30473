#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "trace/values.h"

namespace weft {

/// Merges a few series, each of which is in order of its keys. Of equal keys, those of the series
/// that was added first come first. It changes with every item, so it shares no cache line with
/// what other cores read.
template <typename Key>
class alignas(128) Merge {
 public:
  struct Item {
    Key key;
    size_t series = 0;  // counted from 0, as they were added
    size_t index = 0;
  };

  void add(size_t size, std::function<Key(size_t)> key_at) {
    series_.push_back({size, std::move(key_at)});
    size_ += size;
    if (size == 0) return;
    heads_.push_back({series_.back().key_at(0), series_.size() - 1, 0});
    sink_last();
  }

  /// How many items are left.
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Item& next() const { return heads_.back(); }

  void advance() {
    --size_;
    const Series& series = series_[next().series];
    if (Item& head = heads_.back(); ++head.index < series.size) {
      head.key = series.key_at(head.index);
      sink_last();
    } else {
      heads_.pop_back();
    }
  }

 private:
  struct Series {
    size_t size;
    std::function<Key(size_t)> key_at;
  };

  void sink_last() {
    const auto rank = [&](size_t i) { return std::tie(heads_[i].key, heads_[i].series); };
    for (size_t i = heads_.size() - 1; i > 0 && rank(i - 1) < rank(i); --i)
      std::swap(heads_[i - 1], heads_[i]);
  }

  std::vector<Series> series_;
  std::vector<Item> heads_;  // the earliest is last
  size_t size_ = 0;
};

/// Makes a series of a table that is not in order of time: its rows that `time_of(id)` has a time
/// for, each with that time. It is shared, for functions to hold.
template <typename Rows, typename TimeOf>
auto in_order_of_time(const Rows& table, const TimeOf& time_of) {
  std::vector<std::pair<Timestamp, decltype(*table.ids().begin())>> rows;
  for (const auto id : table.ids()) {
    if (const MaybeTime ts = time_of(id)) rows.emplace_back(*ts, id);
  }
  if (!std::ranges::is_sorted(rows)) std::ranges::stable_sort(rows);
  return std::make_shared<const decltype(rows)>(std::move(rows));
}

}  // namespace weft
