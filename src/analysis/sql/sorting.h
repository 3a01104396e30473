// Putting rows in order by counting them, without comparing them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/sql/column.h"

namespace weft::sql {

struct SortKey {
  size_t column = 0;
  bool is_falling = false;
  bool operator==(const SortKey&) const = default;
};

/// In SQLite's order: NULL is least, and text goes by its bytes. Rows that tie keep their order.
std::vector<uint32_t> sort_rows(Rows rows, std::span<const ColumnView> columns,
                                std::span<const SortKey> keys);

inline uint64_t distance(int64_t low, int64_t high) {
  return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
}

/// A number below `limit`. The golden ratio spreads evenly spaced keys, such as ids, evenly.
inline uint32_t scatter(uint64_t key, uint32_t limit) {
  return static_cast<uint32_t>(((key ^ key >> 32) * 0x9e3779b97f4a7c15 >> 32) * limit >> 32);
}

/// The rows of a column by their code. Built in linear time, in at most twelve bytes a row.
class EqualityIndex {
 public:
  EqualityIndex(const ColumnView& column, uint32_t rows);

  /// In rising order: every row with this code. Unless `is_exact`, seldom another too.
  Rows candidates(int64_t code) const {
    if (code < low_ || code > high_) return {};
    const size_t bucket = bucket_of(code);
    return {starts_[bucket], starts_[bucket + 1] - starts_[bucket],
            rows_.empty() ? nullptr : rows_.data()};
  }
  [[gnu::always_inline]] void prefetch(int64_t code) const {
    if (code >= low_ && code <= high_) __builtin_prefetch(&starts_[bucket_of(code)]);
  }
  bool is_exact() const { return is_exact_; }

 private:
  size_t bucket_of(int64_t code) const {
    return is_exact_ ? distance(low_, code) : scatter(code, starts_.size() - 1);
  }

  int64_t low_ = 0;
  int64_t high_ = 0;
  bool is_exact_ = false;
  std::vector<uint32_t> starts_;  // of each bucket in `rows_`, and then the end
  std::vector<uint32_t> rows_;    // empty where the table itself is in this order
};

}  // namespace weft::sql
