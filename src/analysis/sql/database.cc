#include "analysis/sql/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <deque>
#include <new>

#include "analysis/sql/advice.h"
#include "analysis/sql/collector.h"
#include "analysis/sql/functions.h"
#include "analysis/sql/statement.h"
#include "analysis/sql/virtual_table.h"
#include "base/error.h"
#include "base/text.h"

namespace weft::sql {
namespace {

sqlite3* open_in_memory() {
  // Its statistics take a lock at each allocation. This does nothing once SQLite is in use.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* connection = nullptr;
  constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  if (sqlite3_open_v2(":memory:", &connection, kFlags, nullptr) != SQLITE_OK) {
    throw std::bad_alloc();
  }
  return connection;
}

/// The first column of each row.
std::vector<std::string> list_names(sqlite3* connection, const char* query) {
  std::vector<std::string> names;
  const Statement statement = prepare(connection, query);
  while (sqlite3_step(statement.get()) == SQLITE_ROW) names.emplace_back(text_of(statement, 0));
  return names;
}

/// By name, since a table of the user's may hide that of the trace.
void add_units(const TableView& view, TableDescription& table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const auto column = std::ranges::find(view.columns, table.columns[i], &ColumnView::name);
    if (column == view.columns.end()) continue;
    switch (column->unit) {
      case Unit::kNanoseconds: table.types[i] += " [ns]"; break;
      case Unit::kPartsPerMillion: table.types[i] += " [ppm]"; break;
      case Unit::kNone: break;
    }
  }
}

/// Returns whether the statement ran to its end.
bool execute_into(ResultSink& sink, sqlite3_stmt* statement) {
  // A statement that fails at once leaves no heading behind.
  int status = sqlite3_step(statement);
  std::vector<Value> row(sqlite3_column_count(statement));
  if (status != SQLITE_ROW && status != SQLITE_DONE) return false;
  if (row.empty()) return true;

  sink.begin(column_names(statement));
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = from_sqlite(sqlite3_column_value(statement, static_cast<int>(i)));
    }
    sink.row(row);
  }
  if (status == SQLITE_DONE) sink.end();
  return status == SQLITE_DONE;
}

/// Asks `keep_going` while statements run, as long as it lives.
class Watch {
 public:
  Watch(sqlite3* connection, std::function<bool()>& keep_going) : connection_(connection) {
    constexpr int kInstructionsBetweenCalls = 20'000;
    const auto should_stop = [](void* ask) {
      return (*static_cast<std::function<bool()>*>(ask))() ? 0 : 1;
    };
    if (keep_going) {
      sqlite3_progress_handler(connection, kInstructionsBetweenCalls, should_stop, &keep_going);
    }
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { sqlite3_progress_handler(connection_, 0, nullptr, nullptr); }

 private:
  sqlite3* connection_;
};

/// It errs only on the safe side, which costs time. Both texts are in lower case, and `script` is
/// added to `stored_sql` if later ones may run part of it.
ScriptHints hints_from(const std::string& script, std::string& stored_sql) {
  const auto has = [](const std::string& sql, const char* word) {
    return sql.find(word) != std::string::npos;
  };
  if (has(script, "view") || has(script, "trigger")) stored_sql += script;
  const auto says = [&](const char* word) { return has(script, word) || has(stored_sql, word); };
  return {.may_have_outer_join = says("join") && (says("left") || says("right") || says("full")),
          .may_tell_equal_rows_apart = says("rowid") || says("oid") || says("random")};
}

/// "line 2", or with `exact`, "line 2, column 8".
std::string position_in(std::string_view script, size_t offset, size_t first_line, bool exact) {
  const std::string_view before = script.substr(0, offset);
  const size_t line = first_line + std::ranges::count(before, '\n');
  if (!exact) return fmt::format("line {}", line);
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  return fmt::format(
      "line {}, column {}", line,
      1 + std::ranges::count_if(before.substr(before.rfind('\n') + 1), starts_character));
}

}  // namespace

struct Database::Tables {
  const Trace& trace;
  std::deque<TableSearch> searches;
  RunningScript script;
  std::string stored_sql;  // in lower case: the scripts that may have made a view or trigger
};

Database::Database(const Trace& trace, const explain::Options& frames)
    : tables_(std::make_unique<Tables>(Tables{trace})),
      connection_(open_in_memory(), sqlite3_close) {
  for (TableView& table : view_tables(trace, frames)) {
    add_virtual_table(connection_.get(), tables_->searches.emplace_back(std::move(table)),
                      tables_->script);
  }
  add_functions(connection_.get(), trace);
}

Database::~Database() = default;

void Database::choose_frames(const explain::Options& frames) {
  std::vector<TableView> views = view_tables(tables_->trace, frames);
  for (size_t i = 0; i < views.size(); ++i) {
    if (views[i].derive) tables_->searches[i] = TableSearch(std::move(views[i]));
  }
}

void Database::run(const std::string& script, ResultSink& sink, size_t first_line,
                   std::function<bool()> keep_going) {
  run_each(script, first_line, std::move(keep_going),
           [&](sqlite3_stmt* statement) { return execute_into(sink, statement); });
}

std::vector<ResultColumn> Database::collect(const std::string& script, const Parameters& parameters,
                                            std::function<bool()> keep_going) {
  Collector collector(parameters, tables_->script);
  run_each(script, 1, std::move(keep_going),
           [&](sqlite3_stmt* statement) { return collector.execute(statement); });
  return std::move(collector).finish();
}

void Database::run_each(const std::string& script, size_t first_line,
                        std::function<bool()> keep_going,
                        const std::function<bool(sqlite3_stmt*)>& execute) {
  if (const size_t nul = script.find('\0'); nul != std::string::npos) {
    throw Error(fmt::format("SQL {}: a NUL byte; SQL must be UTF-8 text",
                            position_in(script, nul, first_line, true)));
  }
  sqlite3* connection = connection_.get();
  tables_->script = {.keep_going = std::move(keep_going),
                     .hints = hints_from(to_lower(script), tables_->stored_sql)};
  const Watch watch(connection, tables_->script.keep_going);
  constexpr const char* kSpace = " \t\r\n";
  for (size_t start = script.find_first_not_of(kSpace); start != std::string::npos;) {
    const char* rest = script.data() + script.size();
    const Statement statement = prepare(connection, &script[start], &rest);
    if (statement ? execute(statement.get()) : sqlite3_errcode(connection) == SQLITE_OK) {
      start = script.find_first_not_of(kSpace, rest - script.data());
      continue;
    }

    if (sqlite3_errcode(connection) == SQLITE_INTERRUPT) throw Error("query cancelled");
    const std::string error = sqlite3_errmsg(connection);
    const int offset = sqlite3_error_offset(connection);
    const std::string position =
        position_in(script, start + std::max(offset, 0), first_line, offset >= 0);
    const std::string advice = advice_on(error, {&script[start], rest});
    throw Error(fmt::format("SQL {}: {}{}{}", position, error, advice.empty() ? "" : "; ", advice));
  }
}

std::vector<TableDescription> Database::describe_tables() {
  std::vector<TableDescription> tables;
  for (const std::string& name : list_names(connection_.get(),
                                            "SELECT DISTINCT name FROM pragma_table_list"
                                            " WHERE name NOT GLOB 'sqlite_*' ORDER BY name")) {
    TableDescription& table = tables.emplace_back(TableDescription{name});
    const Statement columns =
        prepare(connection_.get(), "SELECT name, type FROM pragma_table_info(?)");
    sqlite3_bind_text(columns.get(), 1, name.c_str(), -1, SQLITE_STATIC);
    while (sqlite3_step(columns.get()) == SQLITE_ROW) {
      table.columns.emplace_back(text_of(columns, 0));
      table.types.emplace_back(text_of(columns, 1));
    }
    for (const TableSearch& search : tables_->searches) {
      if (search.table().name == name) add_units(search.table(), table);
    }
  }
  return tables;
}

std::string Database::advice_on(std::string_view error, std::string_view statement) {
  const std::vector<std::string> functions =
      list_names(connection_.get(), "SELECT DISTINCT name FROM pragma_function_list");
  return advise(error, statement, describe_tables(), functions);
}

bool is_unfinished(const std::string& script) {
  // The semicolon makes a script of only comments count as finished.
  return sqlite3_complete((';' + script).c_str()) == 0;
}

}  // namespace weft::sql
