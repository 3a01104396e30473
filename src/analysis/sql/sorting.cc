#include "analysis/sql/sorting.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

namespace weft::sql {
namespace {

using RowList = std::vector<uint32_t>;

Rows all_of(const RowList& list) { return {0, static_cast<uint32_t>(list.size()), list.data()}; }

/// The least and the greatest code; zeros if all are NULL.
std::pair<int64_t, int64_t> bounds_of(const ColumnView& column, Rows rows) {
  if (column.order != Order::kNone && rows.list == nullptr && rows.count > 0) {
    return {*column.cells->code(rows[0]), *column.cells->code(rows[rows.count - 1])};
  }
  int64_t low = kMaxCode;
  int64_t high = kMinCode;
  column.cells->for_each(rows, [&](uint32_t, Code code) {
    low = std::min(low, code ? *code : kMaxCode);
    high = std::max(high, code ? *code : kMinCode);
  });
  return low <= high ? std::pair(low, high) : std::pair<int64_t, int64_t>();
}

/// Puts each row into its bucket, and then the buckets one after another, in the order in which
/// `arrange` leaves the list of those that are not empty.
RowList distribute(const ColumnView& column, Rows rows, size_t buckets, auto bucket_of,
                   auto arrange) {
  std::vector<uint32_t> places(buckets);
  column.cells->for_each(rows, [&](uint32_t, Code code) { ++places[bucket_of(code)]; });
  std::vector<uint32_t> used;
  for (uint32_t bucket = 0; bucket < buckets; ++bucket) {
    if (places[bucket] > 0) used.push_back(bucket);
  }
  arrange(used);
  for (uint32_t place = 0; const uint32_t bucket : used) {
    place += std::exchange(places[bucket], place);
  }
  RowList sorted(rows.count);
  column.cells->for_each(rows,
                         [&](uint32_t row, Code code) { sorted[places[bucket_of(code)]++] = row; });
  return sorted;
}

/// Only the distinct texts are compared.
RowList sort_by_text(const ColumnView& column, Rows rows, bool is_falling) {
  const auto bucket_of = [](Code code) { return *code + (code ? 1 : 0); };
  return distribute(column, rows, column.text_codes + 1, bucket_of, [&](auto& buckets) {
    std::vector<std::pair<std::optional<std::string_view>, uint32_t>> texts;
    texts.reserve(buckets.size());
    for (const uint32_t bucket : buckets) {
      texts.emplace_back(bucket > 0 ? std::optional(column.cells->text(bucket - 1)) : std::nullopt,
                         bucket);
    }
    std::ranges::sort(texts);
    std::ranges::copy(std::views::values(texts), buckets.begin());
    if (is_falling) std::ranges::reverse(buckets);
  });
}

/// A radix sort, from the lowest digit up.
RowList sort_by_number(const ColumnView& column, Rows rows, bool is_falling) {
  const std::pair bounds = bounds_of(column, rows);
  const int bits = static_cast<int>(std::bit_width(distance(bounds.first, bounds.second) | 1));
  const int widest_digit = std::min(static_cast<int>(std::bit_width(rows.count)), 14);
  const int passes = (bits + widest_digit - 1) / widest_digit;
  const int digit_bits = (bits + passes - 1) / passes;
  const size_t digits = size_t{1} << digit_bits;
  RowList sorted;
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto bucket_of = [&](Code code) {
      return code ? (distance(bounds.first, *code) >> shift & (digits - 1)) + 1 : 0;
    };
    sorted = distribute(column, rows, digits + 1, bucket_of, [&](auto& buckets) {
      if (is_falling) std::ranges::reverse(buckets);
    });
    rows = all_of(sorted);
  }
  return sorted;
}

/// For rows that are few beside the buckets that they would need.
RowList sort_by_comparing(const ColumnView& column, Rows rows, bool is_falling) {
  RowList sorted(rows.count);
  for (uint32_t i = 0; i < rows.count; ++i) sorted[i] = rows[i];
  std::ranges::stable_sort(sorted, [&](uint32_t one, uint32_t other) {
    const Code left = column.cells->code(is_falling ? other : one);
    const Code right = column.cells->code(is_falling ? one : other);
    if (column.type != Type::kText || !left || !right) return left < right;
    return column.cells->text(*left) < column.cells->text(*right);
  });
  return sorted;
}

}  // namespace

RowList sort_rows(Rows rows, std::span<const ColumnView> columns, std::span<const SortKey> keys) {
  constexpr size_t kFewRows = 8;
  constexpr size_t kBucketsPerRow = 64;
  RowList sorted;
  for (const SortKey& key : std::views::reverse(keys)) {
    const ColumnView& column = columns[key.column];
    if (rows.count < kFewRows + column.text_codes / kBucketsPerRow) {
      sorted = sort_by_comparing(column, rows, key.is_falling);
    } else if (column.type == Type::kText) {
      sorted = sort_by_text(column, rows, key.is_falling);
    } else {
      sorted = sort_by_number(column, rows, key.is_falling);
    }
    rows = all_of(sorted);
  }
  return sorted;
}

EqualityIndex::EqualityIndex(const ColumnView& column, uint32_t rows) {
  const Rows all{0, rows};
  std::tie(low_, high_) = bounds_of(column, all);
  is_exact_ = distance(low_, high_) < std::max<uint64_t>(2 * uint64_t{rows}, column.text_codes);
  starts_.resize(2 + (is_exact_ ? distance(low_, high_) : rows));
  column.cells->for_each(all, [&](uint32_t, Code code) {
    if (code) ++starts_[bucket_of(*code) + 1];
  });
  if (is_exact_ && column.order != Order::kNone) {
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    return;
  }
  // Each entry is the start of the bucket before it, until filling that moves it to its end.
  uint32_t listed = 0;
  for (uint32_t& start : starts_) listed += std::exchange(start, listed);
  rows_.resize(listed);
  column.cells->for_each(all, [&](uint32_t row, Code code) {
    if (code) rows_[starts_[bucket_of(*code) + 1]++] = row;
  });
}

}  // namespace weft::sql
