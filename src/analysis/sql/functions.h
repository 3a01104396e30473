#pragma once

struct sqlite3;

namespace weft {
struct Trace;
}

namespace weft::sql {

/// Adds the functions that docs/sql.md lists. `trace` must outlive `connection`.
void add_functions(sqlite3* connection, const Trace& trace);

}  // namespace weft::sql
