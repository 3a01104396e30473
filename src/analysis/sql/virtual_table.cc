#include "analysis/sql/virtual_table.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "base/error.h"

namespace weft::sql {
namespace {

/// One way to read a table. SQLite weighs several, and hands back the number of its choice.
struct Plan {
  struct Term {
    size_t column = 0;
    Relation relation{};
    bool matches_null = false;  // IS, rather than =
    bool operator==(const Term&) const = default;
  };

  std::vector<Term> terms;  // one for each value that SQLite will give
  bool backward = false;
  bool operator==(const Plan&) const = default;
};

struct VirtualTable : sqlite3_vtab {
  TableSearch* search = nullptr;
  std::vector<Plan> plans;
};

struct Cursor : sqlite3_vtab_cursor {
  const Column* columns = nullptr;
  std::vector<Condition> conditions;  // kept for its memory: a join searches once for each row
  Rows rows;
  bool backward = false;
  uint32_t visited = 0;

  uint32_t row() const { return rows[backward ? rows.count - 1 - visited : visited]; }
};

/// No exception may pass through SQLite.
int guarded(auto work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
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

int connect(sqlite3* connection, void* search, int, const char* const*, sqlite3_vtab** result,
            char**) {
  return guarded([&] {
    auto table = std::make_unique<VirtualTable>();
    table->search = static_cast<TableSearch*>(search);
    std::string columns;
    for (const Column& column : table->search->table().columns) {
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
int create(sqlite3* connection, void* search, int count, const char* const* arguments,
           sqlite3_vtab** result, char** error) {
  return connect(connection, search, count, arguments, result, error);
}

int disconnect(sqlite3_vtab* table) {
  delete static_cast<VirtualTable*>(table);
  return SQLITE_OK;
}

/// Nothing for a constraint that a search cannot use.
std::optional<Plan::Term> term_for(const TableView& table, sqlite3_index_info* info, int number) {
  const auto& constraint = info->aConstraint[number];
  Relation relation{};
  switch (constraint.op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS: relation = Relation::kEqual; break;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE: relation = Relation::kAtLeast; break;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE: relation = Relation::kAtMost; break;
    default: return std::nullopt;
  }
  if (constraint.usable == 0 || constraint.iColumn < 0) return std::nullopt;

  const Column& column = table.columns[constraint.iColumn];
  if (relation != Relation::kEqual && column.order == Order::kNone) return std::nullopt;
  // IN would arrive as one = for each value, without the collation and affinity of its list.
  if (column.type == Type::kText &&
      (sqlite3_stricmp(sqlite3_vtab_collation(info, number), "BINARY") != 0 ||
       sqlite3_vtab_in(info, number, -1) != 0)) {
    return std::nullopt;
  }
  return Plan::Term{static_cast<size_t>(constraint.iColumn), relation,
                    constraint.op == SQLITE_INDEX_CONSTRAINT_IS};
}

/// Whether reading forward, or else backward, gives the order that the query wants.
bool is_stored_order(const TableView& table, const sqlite3_index_info& info) {
  for (const auto& key : std::span(info.aOrderBy, info.nOrderBy)) {
    const Order order = key.iColumn < 0 ? Order::kPosition : table.columns[key.iColumn].order;
    if (order == Order::kNone || key.desc != info.aOrderBy[0].desc) return false;
    if (order == Order::kPosition) break;  // it leaves no ties
  }
  return info.nOrderBy > 0;
}

int propose_plan(sqlite3_vtab* base, sqlite3_index_info* info) {
  return guarded([&] {
    auto& self = *static_cast<VirtualTable*>(base);
    const TableView& table = self.search->table();
    Plan plan;
    std::vector<Condition> conditions;
    for (int number = 0; number < info->nConstraint; ++number) {
      const auto term = term_for(table, info, number);
      if (!term) continue;
      plan.terms.push_back(*term);
      conditions.push_back({term->column, term->relation});
      info->aConstraintUsage[number].argvIndex = static_cast<int>(plan.terms.size());
    }
    if (is_stored_order(table, *info)) {
      info->orderByConsumed = 1;
      plan.backward = info->aOrderBy[0].desc != 0;
    }

    const double rows = self.search->estimate_rows(conditions);
    info->estimatedRows = std::llround(rows);
    info->estimatedCost = rows + 1;  // starting a search costs about as much as a row
    info->idxNum = static_cast<int>(std::ranges::find(self.plans, plan) - self.plans.begin());
    if (std::cmp_equal(info->idxNum, self.plans.size())) self.plans.push_back(std::move(plan));
    return SQLITE_OK;
  });
}

int open_cursor(sqlite3_vtab* table, sqlite3_vtab_cursor** result) {
  return guarded([&] {
    auto cursor = std::make_unique<Cursor>();
    cursor->columns = static_cast<VirtualTable*>(table)->search->table().columns.data();
    *result = cursor.release();
    return SQLITE_OK;
  });
}

int close_cursor(sqlite3_vtab_cursor* cursor) {
  delete static_cast<Cursor*>(cursor);
  return SQLITE_OK;
}

/// Nothing where only SQLite can tell which rows match.
std::optional<Value> value_to_seek(const Plan::Term& term, Type type, sqlite3_value* given) {
  const int given_type = sqlite3_value_type(given);
  if (given_type == SQLITE_NULL && term.matches_null) return std::nullopt;
  if (type != Type::kText) return with_numeric_affinity(given);
  // Whether 5 equals '05' depends on where the 5 came from.
  if (given_type == SQLITE_INTEGER || given_type == SQLITE_FLOAT) return std::nullopt;
  return from_sqlite(given);
}

int start_search(sqlite3_vtab_cursor* base, int plan_number, const char*, int,
                 sqlite3_value** values) {
  return guarded([&] {
    auto& cursor = *static_cast<Cursor*>(base);
    const auto& table = *static_cast<VirtualTable*>(cursor.pVtab);
    const Plan& plan = table.plans[plan_number];
    cursor.conditions.clear();
    for (const Plan::Term& term : plan.terms) {
      if (const auto value = value_to_seek(term, cursor.columns[term.column].type, *values++)) {
        cursor.conditions.push_back({term.column, term.relation, *value});
      }
    }
    cursor.rows = table.search->find(cursor.conditions);
    cursor.backward = plan.backward;
    cursor.visited = 0;
    return SQLITE_OK;
  });
}

int advance(sqlite3_vtab_cursor* cursor) {
  ++static_cast<Cursor*>(cursor)->visited;
  return SQLITE_OK;
}

int at_end(sqlite3_vtab_cursor* base) {
  const auto& cursor = *static_cast<Cursor*>(base);
  return cursor.visited >= cursor.rows.count ? 1 : 0;
}

int read_cell(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const auto& cursor = *static_cast<Cursor*>(base);
  set_result(context, cursor.columns[column].at(cursor.row()));
  return SQLITE_OK;
}

int read_rowid(sqlite3_vtab_cursor* cursor, sqlite3_int64* rowid) {
  *rowid = static_cast<Cursor*>(cursor)->row();
  return SQLITE_OK;
}

constexpr sqlite3_module kModule{.xCreate = create,
                                 .xConnect = connect,
                                 .xBestIndex = propose_plan,
                                 .xDisconnect = disconnect,
                                 .xDestroy = disconnect,
                                 .xOpen = open_cursor,
                                 .xClose = close_cursor,
                                 .xFilter = start_search,
                                 .xNext = advance,
                                 .xEof = at_end,
                                 .xColumn = read_cell,
                                 .xRowid = read_rowid};

}  // namespace

void add_virtual_table(sqlite3* connection, TableSearch& search) {
  const std::string& name = search.table().name;
  const std::string module = "weft_" + name;
  const std::string statement = fmt::format("CREATE VIRTUAL TABLE {} USING {}", name, module);
  if (sqlite3_create_module(connection, module.c_str(), &kModule, &search) != SQLITE_OK ||
      sqlite3_exec(connection, statement.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Error(fmt::format("cannot create table {}: {}", name, sqlite3_errmsg(connection)));
  }
}

}  // namespace weft::sql
