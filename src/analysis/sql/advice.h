#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/sql/database.h"

namespace weft::sql {

/// What to do about SQLite's `error` in `statement`: "did you mean dur?". Empty if it is plain.
std::string advise(std::string_view error, std::string_view statement,
                   std::span<const TableDescription> tables,
                   std::span<const std::string> functions);

}  // namespace weft::sql
