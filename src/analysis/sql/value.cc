#include "analysis/sql/value.h"

#include <sqlite3.h>

#include <memory>
#include <new>

namespace weft::sql {
namespace {

/// `data` must be fetched before the size, which a conversion may change.
std::string_view bytes_of(const void* data, sqlite3_value* value) {
  if (data == nullptr) return "";
  return {static_cast<const char*>(data), static_cast<size_t>(sqlite3_value_bytes(value))};
}

}  // namespace

Value from_sqlite(sqlite3_value* value) {
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER: return int64_t{sqlite3_value_int64(value)};
    case SQLITE_FLOAT: return sqlite3_value_double(value);
    case SQLITE_TEXT: return bytes_of(sqlite3_value_text(value), value);
    case SQLITE_BLOB: return Blob{bytes_of(sqlite3_value_blob(value), value)};
    default: return Null();
  }
}

Value with_numeric_affinity(sqlite3_value* value) {
  if (sqlite3_value_type(value) != SQLITE_TEXT) return from_sqlite(value);
  // SQLite converts in place, and the statement may use the original again.
  const std::unique_ptr<sqlite3_value, void (*)(sqlite3_value*)> copy(sqlite3_value_dup(value),
                                                                      sqlite3_value_free);
  if (!copy) throw std::bad_alloc();
  return from_sqlite(sqlite3_value_numeric_type(copy.get()) == SQLITE_TEXT ? value : copy.get());
}

void set_result(sqlite3_context* context, int64_t integer) {
  sqlite3_result_int64(context, integer);
}

void set_result(sqlite3_context* context, double real) { sqlite3_result_double(context, real); }

void set_result(sqlite3_context* context, std::string_view text) {
  sqlite3_result_text64(context, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

}  // namespace weft::sql
