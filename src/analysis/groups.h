#pragma once

#include <map>
#include <type_traits>
#include <vector>

#include "trace/table.h"

namespace weft {

/// The rows of `table` for each value of `key_of(row)`. Groups are in order of their first rows.
template <typename Row, typename KeyOf>
std::vector<std::vector<Id<Row>>> group_rows(const Table<Row>& table, KeyOf key_of) {
  std::vector<std::vector<Id<Row>>> groups;
  std::map<std::invoke_result_t<KeyOf, Row>, size_t> positions;
  for (const Id<Row> id : table.ids()) {
    const auto [position, is_new] = positions.try_emplace(key_of(table[id]), groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].push_back(id);
  }
  return groups;
}

}  // namespace weft
