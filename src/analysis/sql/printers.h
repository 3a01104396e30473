// Results as text. Each printer needs the same memory however many rows come.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/sql/database.h"

namespace weft::sql {

using Write = std::function<void(std::string_view)>;

/// A blob is written as SQL would, as in x'00ff'.
std::string to_text(const Value& value);

/// Aligned columns, for people.
std::unique_ptr<ResultSink> make_table_printer(Write write);

struct CsvStyle {
  /// Control characters are made visible.
  bool to_terminal = false;
  /// Without this, what a spreadsheet would take for a formula gets an apostrophe before it.
  bool exact = false;
};

/// RFC 4180 with LF line ends. NULL is an empty field, and empty text is "".
std::unique_ptr<ResultSink> make_csv_printer(Write write, CsvStyle style);

/// An array of objects for each result, in ASCII.
std::unique_ptr<ResultSink> make_json_printer(Write write);

}  // namespace weft::sql
