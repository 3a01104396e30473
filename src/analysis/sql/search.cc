#include "analysis/sql/search.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

namespace weft::sql {
namespace {

/// Reading so few rows is as quick as a lookup.
constexpr uint32_t kFewRows = 4;

/// An integer with no other between itself and `value`. Text and blobs sort after all numbers.
int64_t nearby_integer(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr || *real >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(*real, -0x1p63));
}

/// How many rows of `range` are below `limit`, or with `inclusive`, not above it.
uint32_t count_up_to(const Column& column, Rows range, int64_t limit, bool inclusive) {
  if (column.order == Order::kPosition) {
    const int64_t end = int64_t{range.first} + range.count;
    const int64_t beyond = std::min(limit, end) + (inclusive ? 1 : 0);
    return std::clamp<int64_t>(beyond, range.first, end) - range.first;
  }
  const auto offsets = std::views::iota(0U, range.count);
  return std::ranges::partition_point(offsets,
                                      [&](uint32_t offset) {
                                        const auto cell =
                                            std::get<int64_t>(column.at(range.first + offset));
                                        return inclusive ? cell <= limit : cell < limit;
                                      }) -
         offsets.begin();
}

Rows narrow(Rows range, const Column& column, const Condition& condition) {
  const int64_t limit = nearby_integer(condition.value);
  if (condition.relation != Relation::kAtLeast) {
    range.count = count_up_to(column, range, limit, true);
  }
  if (condition.relation != Relation::kAtMost) {
    const uint32_t below = count_up_to(column, range, limit, false);
    range = {range.first + below, range.count - below};
  }
  return range;
}

Rows intersect(std::span<const uint32_t> list, Rows range) {
  const auto first = std::ranges::lower_bound(list, range.first);
  const auto last = std::lower_bound(first, list.end(), range.first + range.count);
  return {static_cast<uint32_t>(first - list.begin()), static_cast<uint32_t>(last - first),
          list.data()};
}

}  // namespace

TableSearch::TableSearch(TableView table)
    : table_(std::move(table)), knowledge_(table_.columns.size()) {}

void TableSearch::derive_once() {
  if (!table_.derive || is_derived_) return;
  TableView derived = table_.derive();
  table_.rows = derived.rows;
  std::ranges::move(derived.columns, table_.columns.begin());
  is_derived_ = true;
}

Rows TableSearch::find(std::span<const Condition> conditions) {
  derive_once();
  Rows range{0, table_.rows};
  for (const Condition& condition : conditions) {
    if (std::holds_alternative<Null>(condition.value)) return {};
    const Column& column = table_.columns[condition.column];
    if (column.order != Order::kNone) range = narrow(range, column, condition);
  }

  Rows best = range;
  for (const Condition& condition : conditions) {
    const Column& column = table_.columns[condition.column];
    if (column.order != Order::kNone || best.count <= kFewRows) continue;
    // An index costs about as much as one scan, so a query that needs only one builds none.
    Knowledge& known = knowledge_[condition.column];
    if (!known.index) {
      known.rows_read_for_want_of_index += best.count;
      if (known.rows_read_for_want_of_index <= table_.rows) continue;
      known.index.emplace(column, table_.rows);
    }
    const Rows listed = intersect(known.index->candidates(condition.value), range);
    if (listed.count < best.count) best = listed;
  }
  return best;
}

double TableSearch::estimate_rows(std::span<const Condition> conditions) {
  derive_once();
  double equal_share = 1;
  bool has_lower_bound = false;
  bool has_upper_bound = false;
  for (const Condition& condition : conditions) {
    has_lower_bound |= condition.relation == Relation::kAtLeast;
    has_upper_bound |= condition.relation == Relation::kAtMost;
    if (condition.relation != Relation::kEqual) continue;
    std::optional<double>& selectivity = knowledge_[condition.column].selectivity;
    if (!selectivity) {
      selectivity = estimate_selectivity(table_.columns[condition.column], table_.rows);
    }
    equal_share = std::min(equal_share, *selectivity);
  }
  // Two bounds are most often the span of one frame or slice, which is a sliver of the trace.
  const double range_share = has_lower_bound && has_upper_bound   ? 0.001
                             : has_lower_bound || has_upper_bound ? 0.5
                                                                  : 1;
  return std::max(table_.rows * equal_share * range_share, 1.0);
}

}  // namespace weft::sql
