#include "analysis/sql/collector.h"

#include <sqlite3.h>

#include <string>
#include <utility>

#include "analysis/sql/plain_scan.h"
#include "analysis/sql/statement.h"
#include "base/parallel.h"

namespace weft::sql {
namespace {

ResultColumn::Kind declared_kind(sqlite3_stmt* statement, size_t column) {
  using enum ResultColumn::Kind;
  const char* type = sqlite3_column_decltype(statement, static_cast<int>(column));
  // CREATE TABLE AS writes INT for INTEGER.
  for (const auto& [name, kind] :
       {std::pair("INTEGER", kInteger), {"INT", kInteger}, {"REAL", kReal}, {"TEXT", kText}}) {
    if (type != nullptr && sqlite3_stricmp(type, name) == 0) return kind;
  }
  return kNull;
}

}  // namespace

bool Collector::execute(sqlite3_stmt* statement) {
  const size_t earlier_placeholders = placeholders_;
  parameters_.bind(statement, earlier_placeholders);
  placeholders_ += sqlite3_bind_parameter_count(statement);

  int status = sqlite3_step(statement);
  if (status != SQLITE_ROW && status != SQLITE_DONE) return false;
  if (sqlite3_column_count(statement) == 0) return true;
  columns_.clear();
  for (std::string& name : as_keys(column_names(statement))) {
    columns_.emplace_back(std::move(name), declared_kind(statement, columns_.size()));
  }

  if (status == SQLITE_ROW && copy_columns(statement, earlier_placeholders)) return true;
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    for (int number = 0; ResultColumn & column : columns_) {
      column.add(from_sqlite(sqlite3_column_value(statement, number++)));
    }
  }
  return status == SQLITE_DONE;
}

bool Collector::copy_columns(sqlite3_stmt* statement, size_t earlier_placeholders) {
  sqlite3_vtab_cursor* const cursor = script_.last_opened;
  if (cursor == nullptr) return false;
  const std::string text = std::string("EXPLAIN ") + sqlite3_sql(statement);
  const Statement listing = prepare(sqlite3_db_handle(statement), text.c_str());
  if (!listing) return false;
  parameters_.bind(listing.get(), earlier_placeholders);
  const auto scan = as_plain_scan(listing);
  if (!scan) return false;

  drain(cursor, scan->limit, [&](const ColumnView* table, Rows rows) {
    constexpr uint32_t kRowsWorthThreads = 1 << 14;
    const size_t step = rows.count < kRowsWorthThreads ? columns_.size() : 1;
    in_parallel_runs(columns_.size(), step, [&](size_t first, size_t next) {
      for (size_t i = first; i < next; ++i) columns_[i].add(table[scan->columns[i]], rows);
    });
  });
  return true;
}

std::vector<ResultColumn> Collector::finish() && {
  parameters_.check_count(placeholders_);
  for (ResultColumn& column : columns_) column.finish();
  return std::move(columns_);
}

}  // namespace weft::sql
