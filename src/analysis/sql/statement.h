#pragma once

#include <memory>
#include <string>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace weft::sql {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// The first statement of `text`: null if it is wrong, or only a comment.
Statement prepare(sqlite3* connection, const char* text, const char** rest = nullptr);

const char* text_of(const Statement& statement, int column);

std::vector<std::string> column_names(sqlite3_stmt* statement);

/// As valid UTF-8 and all different, for use as keys: a second "name" becomes "name:1".
std::vector<std::string> as_keys(std::vector<std::string> column_names);

}  // namespace weft::sql
