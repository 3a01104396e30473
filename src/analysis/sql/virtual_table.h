#pragma once

#include <cstdint>
#include <functional>

#include "analysis/sql/search.h"

struct sqlite3;
struct sqlite3_vtab_cursor;

namespace weft::sql {

/// What all tables need to know of the script that is running.
struct RunningScript {
  /// False cancels. It may be empty.
  std::function<bool()> keep_going;
  uint64_t rows_read_since_asking = 0;
  // What SQLite does not tell a table, judged from the script's words.
  bool may_have_outer_join = false;
  bool may_tell_equal_rows_apart = false;  // by their rowid, or at random
  /// The cell that was read last. In a join, it is what the next table is searched for.
  const sqlite3_vtab_cursor* last_cursor = nullptr;
  int last_column = 0;
};

/// Makes the table of `search` a read-only table of `connection`, which the other two must outlive.
void add_virtual_table(sqlite3* connection, TableSearch& search, RunningScript& script);

}  // namespace weft::sql
