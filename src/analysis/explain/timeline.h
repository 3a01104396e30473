#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "base/units.h"
#include "trace/table.h"

namespace weft::explain {

constexpr Timestamp kDawn = kMinTimestamp;

/// A list of items for each of a range of keys, in two allocations.
template <typename Item>
class Buckets {
 public:
  Buckets() = default;

  /// `fill(add)` is called twice, and must call `add(key, item)` alike. Keys beyond the range,
  /// such as that of an id which is none, are left out.
  Buckets(size_t keys, auto fill) : starts_(keys + 2) {
    fill([&](size_t key, const Item&) {
      if (key < keys) ++starts_[key + 2];
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    fill([&](size_t key, const Item& item) {
      if (key < keys) items_[starts_[key + 1]++] = item;
    });
    starts_.pop_back();
  }

  size_t keys() const { return starts_.empty() ? 0 : starts_.size() - 1; }
  size_t size() const { return items_.size(); }
  size_t offset_of(size_t key) const { return starts_[key]; }

  std::span<const Item> operator[](size_t key) const {
    if (key >= keys()) return {};
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

  void sort_each(auto key_of) {
    for (size_t key = 0; key < keys(); ++key) {
      const std::span items(items_.data() + starts_[key], items_.data() + starts_[key + 1]);
      if (!std::ranges::is_sorted(items, {}, key_of)) std::ranges::stable_sort(items, {}, key_of);
    }
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<Item> items_;
};

/// The rows of a table by thread, CPU or whatever, for questions about moments. A question near
/// the last one of its key takes constant time. The table must be in order of time, and not change.
template <typename Row>
class Timeline {
 public:
  /// A row, or none, that has been the answer ever since `from`.
  struct Stretch {
    Id<Row> id;
    Timestamp from = kDawn;
  };

  Timeline() = default;

  Timeline(const Table<Row>& table, size_t keys, auto key_of)
      : starts_(table.template column<&Row::ts>()),
        rows_(keys,
              [&](auto add) {
                for (const Id<Row> id : table.ids()) add(key_of(table[id]), id);
              }),
        hints_(keys) {
    if constexpr (Lasting<Row>) {
      durations_ = table.template column<&Row::dur>();
      link_outer_rows();
    }
  }

  bool empty() const { return rows_.size() == 0; }
  std::span<const Id<Row>> all(size_t key) const { return rows_[key]; }
  /// Those that begin before `ts`, and the others.
  std::span<const Id<Row>> before(size_t key, Timestamp ts) const {
    return rows_[key].first(count_before(key, ts));
  }
  std::span<const Id<Row>> since(size_t key, Timestamp ts) const {
    return rows_[key].subspan(count_before(key, ts));
  }

  /// Of the rows that hold the nanosecond before `ts`, and that `accept`, the last to begin.
  Stretch at(size_t key, Timestamp ts, auto accept) const {
    Timestamp from = kDawn;
    for (uint32_t count = count_before(key, ts); count != 0;) {
      const Id<Row> id = rows_[key][count - 1];
      if (end_of(id) < ts) {
        from = std::max(from, end_of(id));
      } else if (accept(id)) {
        return {id, std::max(from, starts_[id.index()])};
      }
      count = outer_[rows_.offset_of(key) + count - 1];
    }
    return {{}, from};
  }
  Stretch at(size_t key, Timestamp ts) const {
    return at(key, ts, [](Id<Row>) { return true; });
  }

  bool overlaps(size_t key, Timestamp from, Timestamp to) const {
    const Stretch last = at(key, to);
    return last.id || last.from > from;
  }

  Timestamp end_of(Id<Row> id) const { return starts_[id.index()] + durations_[id.index()]; }

 private:
  void link_outer_rows() {
    outer_.resize(rows_.size());
    for (size_t key = 0; key < rows_.keys(); ++key) {
      const std::span<const Id<Row>> rows = rows_[key];
      uint32_t* outer = outer_.data() + rows_.offset_of(key);
      for (uint32_t i = 0; i < rows.size(); ++i) {
        uint32_t count = i;
        while (count != 0 && end_of(rows[count - 1]) < end_of(rows[i])) count = outer[count - 1];
        outer[i] = count;
      }
    }
  }

  /// Gallops from the last answer.
  uint32_t count_before(size_t key, Timestamp ts) const {
    const std::span<const Id<Row>> rows = rows_[key];
    if (rows.empty()) return 0;
    const auto is_before = [&](Id<Row> id) { return starts_[id.index()] < ts; };
    size_t low = hints_[key];
    size_t high = low;
    for (size_t leap = 1; low > 0 && !is_before(rows[low - 1]); leap *= 2) {
      high = low - 1;
      low -= std::min(low, leap);
    }
    for (size_t leap = 1; high < rows.size() && is_before(rows[high]); leap *= 2) {
      low = high + 1;
      high = std::min(rows.size(), high + leap);
    }
    const auto found = std::partition_point(rows.begin() + static_cast<ptrdiff_t>(low),
                                            rows.begin() + static_cast<ptrdiff_t>(high), is_before);
    return hints_[key] = static_cast<uint32_t>(found - rows.begin());
  }

  std::span<const Timestamp> starts_;
  std::span<const Duration> durations_;
  Buckets<Id<Row>> rows_;
  /// For each row, the position after the last earlier one that ends no sooner; 0 if none does.
  std::vector<uint32_t> outer_;
  mutable std::vector<uint32_t> hints_;
};

}  // namespace weft::explain
