// How to read a table for a query, and what that will cost.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/sql/constraint.h"

namespace weft::sql {

/// What SQLite does not tell a table, and a script's words do.
struct ScriptHints {
  bool may_have_outer_join = false;
  bool may_tell_equal_rows_apart = false;  // by their rowid, or at random
};

/// One way to read a table. SQLite weighs several, and hands back the number of its choice.
struct Plan {
  std::vector<Constraint> constraints;  // one for each value that SQLite will give
  std::vector<Condition> conditions;    // those that need no value
  std::vector<SortKey> order;
  bool may_stop_early = false;
  bool is_by_id = false;                // the only constraint is an equality on the row's position
  std::optional<size_t> distinct_text;  // the column, where repeats of a text may be left out
  uint64_t mentioned_columns = 0;       // a bit for each
  bool operator==(const Plan&) const = default;
};

/// Also tells `info` what the plan takes over from SQLite, and its cost.
Plan make_plan(TableSearch& search, sqlite3_index_info* info, ScriptHints script);

}  // namespace weft::sql
