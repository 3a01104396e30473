#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "trace/table.h"

namespace weft {

/// Overwrites a whole row.
template <typename Row>
void store(Table<Row>& table, Id<Row> id, const Row& row) {
  [&]<size_t... positions>(std::index_sequence<positions...>) {
    ((table.template at<std::get<positions>(Row::fields()).member>(id) =
          row.*std::get<positions>(Row::fields()).member),
     ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(Row::fields())>>());
}

}  // namespace weft
