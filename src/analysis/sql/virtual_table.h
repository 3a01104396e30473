#pragma once

#include "analysis/sql/search.h"

struct sqlite3;

namespace weft::sql {

/// Makes the table of `search` a read-only table of `connection`, which `search` must outlive.
void add_virtual_table(sqlite3* connection, TableSearch& search);

}  // namespace weft::sql
