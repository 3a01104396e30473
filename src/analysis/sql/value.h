#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

struct sqlite3_context;
struct sqlite3_value;

namespace weft::sql {

using Null = std::monostate;

struct Blob {
  std::string_view bytes;
};

/// What SQL computes with. Text and blobs are borrowed.
using Value = std::variant<Null, int64_t, double, std::string_view, Blob>;

/// Borrows from `value`.
Value from_sqlite(sqlite3_value* value);

/// The same, but text that spells a number becomes that number, as it does when SQLite compares it
/// with a column of numbers.
Value with_numeric_affinity(sqlite3_value* value);

/// Each makes the result of a column or function. Text must outlive the database.
void set_result(sqlite3_context* context, int64_t integer);
void set_result(sqlite3_context* context, double real);
void set_result(sqlite3_context* context, std::string_view text);

}  // namespace weft::sql
