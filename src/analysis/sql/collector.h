#pragma once

#include <cstddef>
#include <vector>

#include "analysis/sql/parameters.h"
#include "analysis/sql/result_column.h"
#include "analysis/sql/virtual_table.h"

namespace weft::sql {

/// Runs the statements of a script, and keeps the result of the last that has columns.
class Collector {
 public:
  Collector(const Parameters& parameters, const RunningScript& script)
      : parameters_(parameters), script_(script) {}

  /// Returns whether the statement ran to its end.
  bool execute(sqlite3_stmt* statement);
  std::vector<ResultColumn> finish() &&;

 private:
  /// From the present row on. False, with nothing done, unless the statement is a plain scan.
  bool copy_columns(sqlite3_stmt* statement, size_t earlier_placeholders);

  const Parameters& parameters_;
  const RunningScript& script_;
  size_t placeholders_ = 0;
  std::vector<ResultColumn> columns_;
};

}  // namespace weft::sql
