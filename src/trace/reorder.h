// Moving and removing rows, without breaking the ids that other rows hold.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// For a table of `old_size` rows that now has those `kept`. References to the others become none.
template <typename Row>
void renumber(Trace& trace, size_t old_size, std::span<const Id<Row>> kept) {
  Pages pages;
  std::span<Id<Row>> new_ids;  // filled at the first reference: most tables have none
  for_each_table(trace, [&](auto, auto, auto& other) {
    other.for_each_column([&]<typename Cell>(const Column&, std::span<Cell> column) {
      if constexpr (std::is_same_v<Cell, Id<Row>>) {
        if (is_unused(column)) return;
        if (new_ids.empty()) {
          new_ids = pages.array_of<Id<Row>>(old_size);
          for (size_t i = 0; i < kept.size(); ++i) new_ids[kept[i].index()] = Id<Row>(i);
        }
        for (Id<Row>& id : column) {
          if (id) id = new_ids[id.index()];
        }
      }
    });
  });
}

/// Keeps those rows of `table`, in that order.
template <typename Row>
void select_rows(Trace& trace, Table<Row>& table,
                 std::type_identity_t<std::span<const Id<Row>>> kept) {
  const size_t old_size = table.size();
  table.select(kept);
  renumber(trace, old_size, kept);
}

/// Keeps the rows for whose ids `keep` holds.
template <typename Row, typename Keep>
void filter_ids(Trace& trace, Table<Row>& table, Keep keep) {
  size_t count = 0;
  while (count < table.size() && keep(Id<Row>(count))) ++count;
  if (count == table.size()) return;
  Pages pages;
  const std::span kept = pages.array_of<Id<Row>>(table.size());
  std::ranges::copy(table.ids() | std::views::take(count), kept.begin());
  for (size_t index = count + 1; index < kept.size(); ++index) {
    kept[count] = Id<Row>(index);
    count += keep(Id<Row>(index)) ? 1 : 0;
  }
  select_rows(trace, table, kept.first(count));
}

template <typename Row, typename Keep>
void filter_rows(Trace& trace, Table<Row>& table, Keep keep) {
  filter_ids(trace, table, [&](Id<Row> id) { return keep(table[id]); });
}

/// A stable sort that takes linear time on what traces mostly are: sorted runs that overlap a
/// little. Several threads call `less`.
template <typename Iterator, typename Less>
void merge_sort(Iterator first, Iterator last, Less less) {
  const auto size = static_cast<size_t>(last - first);
  const Iterator disorder = std::is_sorted_until(first, last, less);
  if (disorder == last) return;
  if (size <= 32) {
    for (Iterator next = disorder; next != last; ++next) {
      std::rotate(std::upper_bound(first, next, *next, less), next, next + 1);
    }
    return;
  }
  // A run that is cut in two would have to be merged again.
  const Iterator half = first + size / 2;
  const Iterator limit = std::max(disorder, half + size / 4);
  const Iterator middle = std::is_sorted_until(std::max(half, disorder - 1), limit, less);
  const auto sort_half = [&](size_t which) {
    if (which == 1) merge_sort(middle, last, less);
    if (which == 0 && middle > disorder) merge_sort(first, middle, less);
  };
  if (size >= 2 * kRowsPerThread) {
    in_parallel(2, sort_half);
  } else {
    sort_half(0);
    sort_half(1);
  }
  std::inplace_merge(std::upper_bound(first, middle, *middle, less), middle,
                     std::lower_bound(middle, last, *(middle - 1), less), less);
}

/// Sorts by `less`, which compares two ids. Ties keep their order.
template <typename Row, typename Less>
void sort_rows(Trace& trace, Table<Row>& table, Less less) {
  if (std::ranges::is_sorted(table.ids(), less)) return;
  Pages pages;
  const std::span order = pages.array_of<Id<Row>>(table.size());
  std::ranges::copy(table.ids(), order.begin());
  merge_sort(order.begin(), order.end(), less);
  select_rows(trace, table, order);
}

/// Removes the rows that only link two others, where one of those has gone.
void drop_dangling_links(Trace& trace);

/// Removes the sets of arguments that no row has.
void drop_unused_args(Trace& trace);

}  // namespace weft
