#include "analysis/sql/parameters.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"

namespace weft::sql {
namespace {

int bind_value(sqlite3_stmt* statement, int number, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, number, *integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return sqlite3_bind_double(statement, number, *real);
  }
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, number, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return sqlite3_bind_blob64(statement, number, blob->bytes.data(), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, number);
}

}  // namespace

Value Parameters::keep(const Value& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) return bytes_.emplace_back(*text);
  if (const auto* blob = std::get_if<Blob>(&value)) return Blob{bytes_.emplace_back(blob->bytes)};
  return value;
}

const Value* Parameters::find(const char* placeholder, size_t position) const {
  if (position < in_order_.size()) return &in_order_[position];
  const auto named = placeholder != nullptr ? by_name_.find(placeholder + 1) : by_name_.end();
  return named != by_name_.end() ? &named->second : nullptr;
}

void Parameters::bind(sqlite3_stmt* statement, size_t earlier) const {
  for (int number = 1; number <= sqlite3_bind_parameter_count(statement); ++number) {
    const char* placeholder = sqlite3_bind_parameter_name(statement, number);
    const Value* value = find(placeholder, earlier + number - 1);
    const std::string name =
        placeholder != nullptr ? placeholder : std::to_string(earlier + number);
    if (value == nullptr) throw Error(fmt::format("SQL parameter {}: no value was given", name));
    if (const int status = bind_value(statement, number, *value); status != SQLITE_OK) {
      throw Error(fmt::format("SQL parameter {}: {}", name, sqlite3_errstr(status)));
    }
  }
}

void Parameters::check_count(size_t placeholders) const {
  if (placeholders >= in_order_.size()) return;
  throw Error(fmt::format("SQL parameter {}: there is no ? for it", placeholders + 1));
}

}  // namespace weft::sql
