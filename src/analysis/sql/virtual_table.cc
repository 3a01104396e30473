#include "analysis/sql/virtual_table.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/job.h"

namespace weft::sql {
namespace {

struct Source {
  TableSearch& search;
  RunningScript& script;
};

struct VirtualTable : sqlite3_vtab, Source {
  explicit VirtualTable(Source source) : sqlite3_vtab(), Source(source) {}

  std::deque<Plan> plans;  // cursors point into it
};

struct Cursor : sqlite3_vtab_cursor {
  explicit Cursor(Source source)
      : sqlite3_vtab_cursor(),
        columns(source.search.table().columns.data()),
        script(source.script),
        scan(source.search, script.rows_read_since_asking) {}

  const ColumnView* columns;
  RunningScript& script;
  Scan scan;
  const Plan* plan = nullptr;
  Rows rows;  // the rest of a batch, from the present one on
  uint32_t row = 0;
  uint64_t read_columns = 0;  // a bit for each that SQLite has asked for
};

/// No exception may pass through SQLite.
int guarded(auto work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  } catch (const Job::Stopped&) {
    return SQLITE_INTERRUPT;
  }
}

std::string_view declared_type(Type type) {
  switch (type) {
    case Type::kInteger: return "INTEGER";
    case Type::kReal: return "REAL";
    case Type::kText: return "TEXT";
    case Type::kNumber: break;  // NUMERIC would turn 2.0 into 2 in a copy of the table
  }
  return "";
}

int connect(sqlite3* connection, void* source, int, const char* const*, sqlite3_vtab** result,
            char**) {
  return guarded([&] {
    auto table = std::make_unique<VirtualTable>(*static_cast<Source*>(source));
    std::string columns;
    for (const ColumnView& column : table->search.table().columns) {
      columns += fmt::format("{}\"{}\" {}", columns.empty() ? "" : ", ", column.name,
                             declared_type(column.type));
    }
    const int status =
        sqlite3_declare_vtab(connection, fmt::format("CREATE TABLE x({})", columns).c_str());
    if (status == SQLITE_OK) *result = table.release();
    return status;
  });
}

/// Were this `connect` itself, SQLite would offer each table again under its module's name.
int create(sqlite3* connection, void* source, int count, const char* const* arguments,
           sqlite3_vtab** result, char** error) {
  return connect(connection, source, count, arguments, result, error);
}

int disconnect(sqlite3_vtab* table) {
  delete static_cast<VirtualTable*>(table);
  return SQLITE_OK;
}

int propose_plan(sqlite3_vtab* base, sqlite3_index_info* info) {
  return guarded([&] {
    auto& self = *static_cast<VirtualTable*>(base);
    Plan plan = make_plan(self.search, info, self.script.hints);
    info->idxNum = static_cast<int>(std::ranges::find(self.plans, plan) - self.plans.begin());
    if (std::cmp_equal(info->idxNum, self.plans.size())) self.plans.push_back(std::move(plan));
    return SQLITE_OK;
  });
}

int open_cursor(sqlite3_vtab* base, sqlite3_vtab_cursor** result) {
  return guarded([&] {
    auto& table = *static_cast<VirtualTable*>(base);
    table.script.last_opened = *result = std::make_unique<Cursor>(table).release();
    return SQLITE_OK;
  });
}

int close_cursor(sqlite3_vtab_cursor* cursor) {
  RunningScript& script = static_cast<Cursor*>(cursor)->script;
  script.last_cursor = script.last_opened = nullptr;
  delete static_cast<Cursor*>(cursor);
  return SQLITE_OK;
}

/// SQLite asks whether to go on by the count of its own steps, which misses the rows filtered here.
[[gnu::noinline]] int take_batch(Cursor& cursor) {
  constexpr uint64_t kRowsBetweenAsking = 200'000;
  return guarded([&] {
    cursor.rows = cursor.scan.next();
    if (cursor.rows.count > 0) cursor.row = cursor.rows[0];
    RunningScript& script = cursor.script;
    if (script.rows_read_since_asking < kRowsBetweenAsking) return SQLITE_OK;
    script.rows_read_since_asking = 0;
    return !script.keep_going || script.keep_going() ? SQLITE_OK : SQLITE_INTERRUPT;
  });
}

constexpr uint32_t kRowsAhead = 6;

/// GCC would drop a call of it, as one that has no effect.
[[gnu::always_inline]] inline void prefetch_row(const Cursor& cursor, uint32_t row,
                                                uint64_t columns) {
  for (; columns != 0; columns &= columns - 1) {
    const ColumnView& column = cursor.columns[std::countr_zero(columns)];
    __builtin_prefetch(column.memory + row * column.cell_bytes);
  }
}

/// A join would wait for memory at each lookup. The outer table's next rows tell which will come,
/// and a wrong guess does no harm.
void prefetch_next_lookups(const Cursor& inner, size_t column) {
  const auto* outer = static_cast<const Cursor*>(inner.script.last_cursor);
  if (outer == nullptr || outer->rows.count <= 2 * kRowsAhead) return;
  const Cells& keys = *outer->columns[inner.script.last_column].cells;
  const int64_t soon = *keys.code(outer->rows[kRowsAhead]);
  const TableSearch& search = static_cast<const VirtualTable*>(inner.pVtab)->search;
  if (const EqualityIndex* index = search.built_index(column)) {
    index->prefetch(*keys.code(outer->rows[2 * kRowsAhead]));
    const Rows rows = index->candidates(soon);
    if (rows.count > 0) prefetch_row(inner, rows[0], inner.plan->mentioned_columns);
  } else if (inner.columns[column].order == Order::kPosition &&
             std::cmp_less(soon, search.table().rows) && soon >= 0) {
    prefetch_row(inner, soon, inner.plan->mentioned_columns);
  }
}

/// The commonest step of a join needs no scan.
int go_to_row(Cursor& cursor, int64_t id) {
  const bool exists = id >= 0 && id < static_cast<VirtualTable*>(cursor.pVtab)->search.table().rows;
  cursor.row = id;
  cursor.rows = {cursor.row, exists ? 1U : 0U};
  return SQLITE_OK;
}

int start_scan(sqlite3_vtab_cursor* base, int plan_number, const char*, int,
               sqlite3_value** values) {
  return guarded([&] {
    auto& cursor = *static_cast<Cursor*>(base);
    cursor.plan = &static_cast<VirtualTable*>(cursor.pVtab)->plans[plan_number];
    cursor.scan.reset();
    for (const Constraint& constraint : cursor.plan->constraints) {
      sqlite3_value* value = *values++;
      if (constraint.takes_no_value()) continue;
      if (constraint.is_equality()) prefetch_next_lookups(cursor, constraint.column);
      if (cursor.plan->is_by_id && sqlite3_value_type(value) == SQLITE_INTEGER) {
        return go_to_row(cursor, sqlite3_value_int64(value));
      }
      constraint.apply(cursor.columns[constraint.column], value, cursor.scan);
    }
    for (const auto& [column, test] : cursor.plan->conditions) cursor.scan.require(column, test);
    if (const auto column = cursor.plan->distinct_text) cursor.scan.require(TextCondition{*column});
    cursor.scan.start(cursor.plan->order, cursor.plan->may_stop_early);
    return take_batch(cursor);
  });
}

int advance(sqlite3_vtab_cursor* base) {
  auto& cursor = *static_cast<Cursor*>(base);
  Rows& rows = cursor.rows;
  if (--rows.count == 0) return cursor.plan->is_by_id ? SQLITE_OK : take_batch(cursor);
  ++rows.first;
  cursor.row = rows[0];
  // Listed rows lie all over memory, and the processor cannot foresee them.
  if (rows.list != nullptr && rows.count > 3 * kRowsAhead) {
    prefetch_row(cursor, rows[3 * kRowsAhead], cursor.read_columns);
  }
  return SQLITE_OK;
}

int at_end(sqlite3_vtab_cursor* cursor) {
  return static_cast<Cursor*>(cursor)->rows.count == 0 ? 1 : 0;
}

int read_cell(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  auto& cursor = *static_cast<Cursor*>(base);
  if (cursor.rows.list != nullptr) {
    cursor.read_columns |= uint64_t{1} << column;
    cursor.script.last_cursor = base;
    cursor.script.last_column = column;
  }
  cursor.columns[column].cells->give(cursor.row, context);
  return SQLITE_OK;
}

int read_rowid(sqlite3_vtab_cursor* cursor, sqlite3_int64* rowid) {
  *rowid = static_cast<Cursor*>(cursor)->row;
  return SQLITE_OK;
}

constexpr sqlite3_module kModule{.xCreate = create,
                                 .xConnect = connect,
                                 .xBestIndex = propose_plan,
                                 .xDisconnect = disconnect,
                                 .xDestroy = disconnect,
                                 .xOpen = open_cursor,
                                 .xClose = close_cursor,
                                 .xFilter = start_scan,
                                 .xNext = advance,
                                 .xEof = at_end,
                                 .xColumn = read_cell,
                                 .xRowid = read_rowid};

}  // namespace

void add_virtual_table(sqlite3* connection, TableSearch& search, RunningScript& script) {
  const std::string& name = search.table().name;
  const std::string module = "weft_" + name;
  const std::string statement = fmt::format("CREATE VIRTUAL TABLE {} USING {}", name, module);
  const auto forget = [](void* source) { delete static_cast<Source*>(source); };
  if (sqlite3_create_module_v2(connection, module.c_str(), &kModule,
                               std::make_unique<Source>(Source{search, script}).release(),
                               forget) != SQLITE_OK ||
      sqlite3_exec(connection, statement.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Error(fmt::format("cannot create table {}: {}", name, sqlite3_errmsg(connection)));
  }
}

void drain(sqlite3_vtab_cursor* base, uint32_t most_rows,
           const std::function<void(const ColumnView*, Rows)>& take) {
  auto& cursor = *static_cast<Cursor*>(base);
  while (cursor.rows.count > 0) {
    const Rows rows = cursor.rows.part(0, most_rows);
    take(cursor.columns, rows);
    most_rows -= rows.count;
    cursor.rows = cursor.plan->is_by_id || most_rows == 0 ? Rows() : cursor.scan.next();
  }
}

}  // namespace weft::sql
