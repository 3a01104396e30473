#pragma once

struct sqlite3;

namespace weft {
struct Trace;
}

namespace weft::sql {

/// Adds extract_arg, percentile, median and format_duration. `trace` must outlive `connection`.
void add_functions(sqlite3* connection, const Trace& trace);

}  // namespace weft::sql
