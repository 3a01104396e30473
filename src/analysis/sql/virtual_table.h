#pragma once

#include <cstdint>
#include <functional>

#include "analysis/sql/plan.h"

struct sqlite3;
struct sqlite3_vtab_cursor;

namespace weft::sql {

/// What all tables need to know of the script that is running.
struct RunningScript {
  /// False cancels. It may be empty.
  std::function<bool()> keep_going;
  uint64_t rows_read_since_asking = 0;
  ScriptHints hints;
  /// The last cell read from a list of rows. In a join, the next table is searched for it.
  const sqlite3_vtab_cursor* last_cursor = nullptr;
  int last_column = 0;
  /// Null once any is closed.
  sqlite3_vtab_cursor* last_opened = nullptr;
};

/// Makes the table of `search` a read-only table of `connection`, which the other two must outlive.
void add_virtual_table(sqlite3* connection, TableSearch& search, RunningScript& script);

/// Takes over from SQLite the rest of a scan, from its present row on. `take` gets the table's
/// columns with each batch of rows.
void drain(sqlite3_vtab_cursor* base, uint32_t most_rows,
           const std::function<void(const ColumnView*, Rows)>& take);

}  // namespace weft::sql
