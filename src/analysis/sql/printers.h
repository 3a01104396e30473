// Results as text. Each printer needs the same memory however many rows come.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "analysis/sql/database.h"

namespace weft::sql {

using Write = std::function<void(std::string_view)>;

/// Aligned columns, for people.
std::unique_ptr<ResultSink> make_table_printer(Write write);

/// RFC 4180 with LF line ends. NULL is an empty field, and empty text is "". Text is exact, unless
/// it goes `to_terminal`, where control characters are made visible.
std::unique_ptr<ResultSink> make_csv_printer(Write write, bool to_terminal);

/// An array of objects for each result, in ASCII.
std::unique_ptr<ResultSink> make_json_printer(Write write);

}  // namespace weft::sql
