// Moving and removing rows, without breaking the ids that other rows hold.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// Keeps those rows of `table`, in that order. References to the others become none.
template <typename Row>
void select_rows(Trace& trace, Table<Row>& table, const std::vector<Id<Row>>& kept) {
  const size_t old_size = table.size();
  table.select(kept);
  std::vector<Id<Row>> new_ids;  // built at the first reference: most tables have none
  for_each_table(trace, [&](auto, auto, auto& other) {
    other.for_each_column([&]<typename Cell>(const Column&, std::span<Cell> column) {
      if constexpr (std::is_same_v<Cell, Id<Row>>) {
        for (Id<Row>& id : column) {
          if (!id) continue;
          if (new_ids.empty()) {
            new_ids.resize(old_size);
            for (size_t i = 0; i < kept.size(); ++i) new_ids[kept[i].index()] = Id<Row>(i);
          }
          id = new_ids[id.index()];
        }
      }
    });
  });
}

template <typename Row, typename Keep>
void filter_rows(Trace& trace, Table<Row>& table, Keep keep) {
  std::vector<Id<Row>> kept;
  for (const Id<Row> id : table.ids()) {
    if (keep(table[id])) kept.push_back(id);
  }
  if (kept.size() != table.size()) select_rows(trace, table, kept);
}

/// A stable sort that takes linear time on what traces mostly are: sorted runs that overlap a
/// little.
template <typename Iterator, typename Less>
void merge_sort(Iterator first, Iterator last, Less& less) {
  if (last - first <= 64) {
    if (!std::is_sorted(first, last, less)) std::stable_sort(first, last, less);
    return;
  }
  const Iterator middle = first + (last - first) / 2;
  merge_sort(first, middle, less);
  merge_sort(middle, last, less);
  std::inplace_merge(std::upper_bound(first, middle, *middle, less), middle,
                     std::lower_bound(middle, last, *(middle - 1), less), less);
}

/// Sorts by `less`, which compares two ids. Ties keep their order.
template <typename Row, typename Less>
void sort_rows(Trace& trace, Table<Row>& table, Less less) {
  if (std::ranges::is_sorted(table.ids(), less)) return;
  std::vector<Id<Row>> order(table.size());
  std::ranges::copy(table.ids(), order.begin());
  merge_sort(order.begin(), order.end(), less);
  select_rows(trace, table, order);
}

/// Removes the rows that only link two others, where one of those has gone.
void drop_dangling_links(Trace& trace);

/// Removes the sets of arguments that no row has.
void drop_unused_args(Trace& trace);

}  // namespace weft
