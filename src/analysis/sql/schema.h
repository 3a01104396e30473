// A trace as SQL sees it. This is the only part that knows the types of cells.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/explain/options.h"
#include "analysis/sql/value.h"

namespace weft {
struct Trace;
}

namespace weft::sql {

/// kNumber holds both integers and reals, and converts neither.
enum class Type { kInteger, kReal, kNumber, kText };

enum class Order {
  kNone,
  kRising,   // integers that never fall from row to row, and no NULL
  kPosition  // the number of the row
};

struct Column {
  std::string name;
  Type type{};
  Order order{};
  std::function<Value(uint32_t row)> at;
};

struct TableView {
  std::string name;
  uint32_t rows = 0;
  std::vector<Column> columns;
  /// For a table that takes time to derive, and is empty until a query needs it.
  std::function<TableView()> derive;
};

/// Every table. They read `trace` in place, so it must outlive them and not move.
std::vector<TableView> view_tables(const Trace& trace, const explain::Options& frames = {});

}  // namespace weft::sql
