// A trace as SQL sees it. This is the only part that knows the types of cells.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/explain/options.h"
#include "analysis/sql/column.h"

namespace weft {
struct Trace;
}

namespace weft::sql {

struct TableView {
  std::string name;
  uint32_t rows = 0;
  std::vector<ColumnView> columns;
  /// For a table that takes time to derive, and is empty until a query needs it.
  std::function<TableView()> derive;
};

/// Every table. They read `trace` in place, so it must outlive them and not move.
std::vector<TableView> view_tables(const Trace& trace, const explain::Options& frames = {});

}  // namespace weft::sql
