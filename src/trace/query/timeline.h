// Finds the rows of one track, thread or CPU at a moment, or between two.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "trace/query/buckets.h"
#include "trace/table.h"

namespace weft {

/// The rows of a table under keys, such as the index of their track. The table must be in order of
/// time, and not change. A question near the last one about its key takes constant time, or a few
/// dozen steps where rows nest deeply. Any number of threads may ask at once.
template <typename Row>
class Timeline {
 public:
  /// A row, or none, that has been the answer ever since `from`.
  struct Stretch {
    Id<Row> id;
    Timestamp from = kMinTimestamp;
  };

  Timeline() = default;

  /// Leaves out the rows whose `key_of(row)` is not below `keys`.
  Timeline(const Table<Row>& table, size_t keys, auto key_of)
      : starts_(table.template column<kMember<Row, Role::kBegin>>()), rows_(keys, [&](auto add) {
          if (keys == 0) return;
          for (const Id<Row> id : table.ids()) add(key_of(table[id]), id);
        }) {
    if constexpr (Lasting<Row>) {
      lengths_ = table.template column<kMember<Row, Role::kLength>>();
      link_outer_rows();
    }
  }

  bool empty() const { return rows_.size() == 0; }
  std::span<const Id<Row>> all(size_t key) const { return rows_[key]; }
  /// Those that begin before `ts`, and the others.
  std::span<const Id<Row>> before(size_t key, Timestamp ts) const {
    return rows_[key].first(count_before(rows_[key], ts));
  }
  std::span<const Id<Row>> since(size_t key, Timestamp ts) const {
    return rows_[key].subspan(count_before(rows_[key], ts));
  }

  /// Of the rows that hold the nanosecond before `ts`, and that `accept`, the last to begin.
  Stretch at(size_t key, Timestamp ts, auto accept) const {
    const std::span<const Id<Row>> rows = rows_[key];
    Timestamp from = kMinTimestamp;
    for (uint32_t count = count_before(rows, ts); (count = skip_ended(key, count, ts, from)) != 0;
         --count) {
      const Id<Row> id = rows[count - 1];
      if (accept(id)) return {id, std::max(from, starts_[id.index()])};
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

  /// Calls `visit(id, ts, end)` with the part of each row that lies between the two moments, in
  /// the order in which the rows begin.
  void for_each_between(size_t key, Timestamp from, Timestamp to, auto visit) const {
    if (from >= to) return;
    const std::span<const Id<Row>> rows = rows_[key];
    const uint32_t first = count_before(rows, from);
    std::vector<Id<Row>> open;
    Timestamp ignored;
    for (uint32_t count = first; (count = skip_ended(key, count, from + 1, ignored)) != 0; --count)
      open.push_back(rows[count - 1]);
    for (const Id<Row> id : std::views::reverse(open)) visit(id, from, std::min(end_of(id), to));
    for (const Id<Row> id : rows.subspan(first)) {
      if (starts_[id.index()] >= to) break;
      visit(id, starts_[id.index()], std::min(end_of(id), to));
    }
  }

  Timestamp end_of(Id<Row> id) const { return starts_[id.index()] + lengths_[id.index()]; }

 private:
  static constexpr size_t kShortestLeap = 8;

  /// For each row of the key, the position after the last earlier one that ends no sooner, or 0.
  /// Where rows do not nest, it is all zero and takes no memory.
  uint32_t* outer_of(size_t key) const {
    return static_cast<uint32_t*>(outer_.data()) + rows_.offset_of(key);
  }

  /// The same for a row much further out, at every so many levels of depth, or else 0. A leap is
  /// as long as the greatest power of two that divides its level, so that few reach any level.
  uint32_t* leaps_of(size_t key) const {
    return static_cast<uint32_t*>(leaps_.data()) + rows_.offset_of(key);
  }

  void link_outer_rows() {
    constexpr size_t kRowsOfAJob = 50'000;
    outer_.grow_to(rows_.size() * sizeof(uint32_t));
    leaps_.grow_to(rows_.size() * sizeof(uint32_t));
    const size_t step = 1 + rows_.keys() / (1 + rows_.size() / kRowsOfAJob);
    in_parallel_runs(rows_.keys(), step, [&](size_t first, size_t next) {
      std::vector<uint32_t> chain;
      for (size_t key = first; key < next; ++key) {
        const std::span<const Id<Row>> rows = rows_[key];
        chain.clear();
        for (uint32_t i = 0; i < rows.size(); ++i) {
          const Timestamp end = end_of(rows[i]);
          while (!chain.empty() && end_of(rows[chain.back() - 1]) < end) chain.pop_back();
          if (const size_t level = chain.size(); level != 0) {
            outer_of(key)[i] = chain.back();
            const size_t leap = size_t{1} << std::countr_zero(level);
            if (leap >= kShortestLeap) leaps_of(key)[i] = chain[level - leap];
          }
          chain.push_back(i + 1);
        }
      }
    });
  }

  /// Of the key's first `count` rows, the position after the last that lasts until `ts`, or 0.
  /// Raises `ended` to the latest end of those after it.
  uint32_t skip_ended(size_t key, uint32_t count, Timestamp ts, Timestamp& ended) const {
    const std::span<const Id<Row>> rows = rows_[key];
    for (size_t climbed = 0; count != 0 && end_of(rows[count - 1]) < ts; ++climbed) {
      ended = std::max(ended, end_of(rows[count - 1]));
      const uint32_t far = climbed < kShortestLeap ? 0 : leaps_of(key)[count - 1];
      count = far != 0 && end_of(rows[far - 1]) < ts ? far : outer_of(key)[count - 1];
    }
    return count;
  }

  /// Searches outward from the last answer that this thread got about these rows. Lists may share
  /// a hint: a bad one only costs time.
  uint32_t count_before(std::span<const Id<Row>> rows, Timestamp ts) const {
    if (rows.empty()) return 0;
    static thread_local std::array<uint32_t, 1024> hints{};
    const uint64_t address = reinterpret_cast<uintptr_t>(rows.data());
    uint32_t& hint = hints[address * 0x9e3779b97f4a7c15 >> 54];
    const auto is_before = [&](Id<Row> id) { return starts_[id.index()] < ts; };
    size_t low = std::min<size_t>(hint, rows.size());
    size_t high = low;
    for (size_t leap = 1; low > 0 && !is_before(rows[low - 1]); leap *= 2) {
      high = low - 1;
      low -= std::min(low, leap);
    }
    for (size_t leap = 1; high < rows.size() && is_before(rows[high]); leap *= 2) {
      low = high + 1;
      high = std::min(rows.size(), high + leap);
    }
    const auto found = std::ranges::partition_point(rows.subspan(low, high - low), is_before);
    return hint = static_cast<uint32_t>(std::to_address(found) - rows.data());
  }

  std::span<const Timestamp> starts_;
  std::span<const Duration> lengths_;
  Buckets<Id<Row>> rows_;
  Pages outer_;
  Pages leaps_;
};

/// By a column of ids or of CPUs: `timeline_by<&Slice::track_id>(trace.slices, tracks)`.
template <auto member, typename Row>
Timeline<Row> timeline_by(const Table<Row>& table, size_t keys) {
  return {table, keys, [](const Row& row) -> size_t {
            if constexpr (requires { (row.*member).index(); }) {
              return (row.*member).index();
            } else {
              return row.*member;
            }
          }};
}

}  // namespace weft
