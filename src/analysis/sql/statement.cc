#include "analysis/sql/statement.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <set>

#include "base/text.h"

namespace weft::sql {

Statement prepare(sqlite3* connection, const char* text, const char** rest) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(connection, text, -1, &statement, rest);
  return {statement, sqlite3_finalize};
}

const char* text_of(const Statement& statement, int column) {
  return reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
}

std::vector<std::string> column_names(sqlite3_stmt* statement) {
  std::vector<std::string> names(sqlite3_column_count(statement));
  for (size_t i = 0; i < names.size(); ++i) {
    names[i] = sqlite3_column_name(statement, static_cast<int>(i));
  }
  return names;
}

std::vector<std::string> as_keys(std::vector<std::string> column_names) {
  std::set<std::string> taken;
  for (std::string& key : column_names) {
    const std::string name = key = to_utf8(key);
    for (int repeat = 1; !taken.insert(key).second; ++repeat) {
      key = fmt::format("{}:{}", name, repeat);
    }
  }
  return column_names;
}

}  // namespace weft::sql
