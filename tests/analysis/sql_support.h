#pragma once

#include <string>

#include "analysis/sql/database.h"
#include "analysis/sql/printers.h"
#include "base/error.h"

namespace weft::test {

/// The result as CSV, header and all.
inline std::string csv_of(sql::Database& database, const std::string& script) {
  std::string text;
  database.run(script, *sql::make_csv_printer([&](std::string_view part) { text += part; },
                                              {.exact = true}));
  return text;
}

/// The result as CSV, without header and last newline.
inline std::string rows_of(sql::Database& database, const std::string& script) {
  std::string text = csv_of(database, script);
  text.erase(0, text.find('\n') + 1);
  if (!text.empty()) text.pop_back();
  return text;
}

inline std::string error_of(sql::Database& database, const std::string& script) {
  try {
    return "no error, but " + csv_of(database, script);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace weft::test
