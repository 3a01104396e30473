#include "analysis/sql/virtual_table.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "analysis/sql/constraint.h"
#include "base/error.h"

namespace weft::sql {
namespace {

/// One way to read a table. SQLite weighs several, and hands back the number of its choice.
struct Plan {
  std::vector<Constraint> constraints;  // one for each value that SQLite will give
  std::vector<Condition> conditions;    // known beforehand
  std::vector<SortKey> order;
  bool may_stop_early = false;
  std::optional<size_t> distinct_text;  // the column, where repeats of a text may be left out
  std::vector<const ColumnView*> read_columns;
  bool operator==(const Plan&) const = default;
};

struct Source {
  TableSearch& search;
  RunningScript& script;
};

struct VirtualTable : sqlite3_vtab, Source {
  std::deque<Plan> plans;  // cursors point into it
};

struct Cursor : sqlite3_vtab_cursor {
  const ColumnView* columns = nullptr;
  RunningScript& script;
  Scan scan;
  const Plan* plan = nullptr;
  Rows rows;  // the rest of a batch, from the present one on
  uint32_t row = 0;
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

int connect(sqlite3* connection, void* source, int, const char* const*, sqlite3_vtab** result,
            char**) {
  return guarded([&] {
    auto table = std::make_unique<VirtualTable>(sqlite3_vtab{}, *static_cast<Source*>(source));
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

/// The shares of a table that a plan will touch.
class Estimate {
 public:
  /// `test` is known beforehand where the value is a constant.
  void add(TableSearch& search, const Constraint& constraint, bool is_fixed,
           const std::optional<CodeTest>& test) {
    const ColumnView& column = search.table().columns[constraint.column];
    const bool is_bound = constraint.is_lower_bound() || constraint.is_upper_bound();
    double share = constraint.is_equality() ? search.share_of_equals(constraint.column) : 0.5;
    if (test) {
      share = search.share_that_meets({constraint.column, *test});
    } else if (is_bound && column.order != Order::kNone) {
      // Two bounds are most often the span of one frame or slice, which is a sliver of the trace.
      if (++open_bounds_ == 2) share = 0.002;
    }
    if (constraint.is_equality() && !constraint.is_list) {
      equal_ = std::min(equal_, share);
    } else {
      (is_bound && column.order != Order::kNone ? ranged_ : filtered_) *= share;
    }
    is_lookup_ |=
        !is_fixed && !constraint.is_list && (constraint.is_equality() || open_bounds_ > 1);
  }

  double given() const { return searched() * filtered_; }
  double searched() const { return equal_ * ranged_; }
  /// Whether it looks like the inner loop of a join, where SQLite may have no use for an order.
  bool is_lookup() const { return is_lookup_; }

 private:
  double equal_ = 1;
  double ranged_ = 1;
  double filtered_ = 1;
  int open_bounds_ = 0;
  bool is_lookup_ = false;
};

/// What to sort by, to give the order that the query wants. Nothing where SQLite should sort.
std::optional<std::vector<SortKey>> order_for(const TableView& table, sqlite3_index_info* info,
                                              bool is_lookup) {
  std::vector<SortKey> keys;
  for (const auto& key : std::span(info->aOrderBy, info->nOrderBy)) {
    if (key.iColumn < 0 && key.desc == 0) break;
    if (key.iColumn < 0 || table.columns[key.iColumn].type == Type::kNumber) return std::nullopt;
    keys.push_back({static_cast<size_t>(key.iColumn), key.desc != 0});
    if (table.columns[key.iColumn].order == Order::kPosition) break;  // it leaves no ties
  }
  const auto is_stored = [&](SortKey key) {
    return table.columns[key.column].order != Order::kNone;
  };
  while (!keys.empty() && is_stored(keys.back()) && !keys.back().is_falling) keys.pop_back();
  // DISTINCT alone keeps the table's order.
  const bool may_sort = sqlite3_vtab_distinct(info) != 2 && !is_lookup;
  if (info->nOrderBy == 0 || !(may_sort || std::ranges::all_of(keys, is_stored))) {
    return std::nullopt;
  }
  return keys;
}

/// The column, if the query wants the distinct texts of one and reads no other.
std::optional<size_t> distinct_text_of(const TableView& table, sqlite3_index_info* info) {
  if (sqlite3_vtab_distinct(info) != 2 || info->nOrderBy != 1) return std::nullopt;
  const int column = info->aOrderBy[0].iColumn;
  const bool is_alone = column >= 0 && info->colUsed == uint64_t{1} << column;
  if (!is_alone || table.columns[column].type != Type::kText) return std::nullopt;
  return column;
}

int propose_plan(sqlite3_vtab* base, sqlite3_index_info* info) {
  return guarded([&] {
    auto& self = *static_cast<VirtualTable*>(base);
    self.search.derive_once();
    const TableView& table = self.search.table();
    Plan plan;
    Estimate estimate;
    for (int number = 0; number < info->nConstraint; ++number) {
      const auto constraint =
          Constraint::from(info, number, table.columns, self.script.may_have_outer_join);
      if (!constraint) continue;
      const ColumnView& column = table.columns[constraint->column];
      sqlite3_value* constant = nullptr;
      sqlite3_vtab_rhs_value(info, number, &constant);
      const bool is_fixed = constant != nullptr || constraint->takes_no_value();
      const auto test = is_fixed ? constraint->test(column, constant) : std::nullopt;
      estimate.add(self.search, *constraint, is_fixed, test);
      if (test) plan.conditions.push_back({constraint->column, *test});
      if (info->aConstraint[number].usable == 0) continue;
      plan.constraints.push_back(*constraint);
      plan.constraints.back().is_settled = test.has_value();
      info->aConstraintUsage[number] = {
          .argvIndex = static_cast<int>(plan.constraints.size()),
          .omit = static_cast<uint8_t>(constraint->is_exact(column, constant))};
    }
    if (const auto order = order_for(table, info, estimate.is_lookup())) {
      info->orderByConsumed = 1;
      plan.order = *order;
      plan.may_stop_early = sqlite3_vtab_distinct(info) != 1;  // GROUP BY seldom does
    }
    if (!self.script.may_tell_equal_rows_apart) plan.distinct_text = distinct_text_of(table, info);
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if ((info->colUsed >> i & 1) != 0) plan.read_columns.push_back(&table.columns[i]);
    }

    // SQLite 3.40 forgets the cost of sorting a join of virtual tables, so order earns a discount.
    constexpr double kCostInOrder = 0.3;
    constexpr double kCostToFilter = 0.05;  // of a row; giving one costs 1, as does a start
    const double weight =
        table.rows * (info->orderByConsumed != 0 && !estimate.is_lookup() ? kCostInOrder : 1);
    const double rows = std::max(weight * estimate.given(), 1.0);
    info->estimatedRows = std::llround(rows);
    info->estimatedCost = 1 + rows + kCostToFilter * weight * estimate.searched();
    info->idxNum = static_cast<int>(std::ranges::find(self.plans, plan) - self.plans.begin());
    if (std::cmp_equal(info->idxNum, self.plans.size())) self.plans.push_back(std::move(plan));
    return SQLITE_OK;
  });
}

int open_cursor(sqlite3_vtab* base, sqlite3_vtab_cursor** result) {
  return guarded([&] {
    auto& table = *static_cast<VirtualTable*>(base);
    *result = std::make_unique<Cursor>(sqlite3_vtab_cursor{}, table.search.table().columns.data(),
                                       table.script,
                                       Scan(table.search, table.script.rows_read_since_asking))
                  .release();
    return SQLITE_OK;
  });
}

int close_cursor(sqlite3_vtab_cursor* cursor) {
  static_cast<Cursor*>(cursor)->script.last_cursor = nullptr;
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
[[gnu::always_inline]] inline void prefetch_row(const Cursor& cursor, uint32_t row) {
  for (const ColumnView* column : cursor.plan->read_columns) {
    __builtin_prefetch(column->memory + row * column->cell_bytes);
  }
}

/// A join would wait for memory at each lookup. The outer table's next rows tell which will come,
/// and a wrong guess does no harm.
void prefetch_next_lookups(const Cursor& inner, size_t column) {
  const auto* outer = static_cast<const Cursor*>(inner.script.last_cursor);
  // Rows in the table's order mostly refer to rows nearby.
  if (outer == nullptr || outer->rows.list == nullptr || outer->rows.count <= 2 * kRowsAhead)
    return;
  const Cells& keys = *outer->columns[inner.script.last_column].cells;
  const int64_t soon = *keys.code(outer->rows[kRowsAhead]);
  const TableSearch& search = static_cast<const VirtualTable*>(inner.pVtab)->search;
  if (const EqualityIndex* index = search.built_index(column)) {
    index->prefetch(*keys.code(outer->rows[2 * kRowsAhead]));
    if (const Rows rows = index->candidates(soon); rows.count > 0) prefetch_row(inner, rows[0]);
  } else if (inner.columns[column].order == Order::kPosition &&
             std::cmp_less(soon, search.table().rows) && soon >= 0) {
    prefetch_row(inner, soon);
  }
}

int start_scan(sqlite3_vtab_cursor* base, int plan_number, const char*, int,
               sqlite3_value** values) {
  return guarded([&] {
    auto& cursor = *static_cast<Cursor*>(base);
    cursor.plan = &static_cast<VirtualTable*>(cursor.pVtab)->plans[plan_number];
    cursor.scan.reset();
    for (const Constraint& constraint : cursor.plan->constraints) {
      sqlite3_value* value = *values++;
      if (constraint.is_settled) continue;
      if (constraint.is_equality()) prefetch_next_lookups(cursor, constraint.column);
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
  if (--rows.count == 0) return take_batch(cursor);
  ++rows.first;
  cursor.row = rows[0];
  // Listed rows lie all over memory, and the processor cannot foresee them.
  if (rows.list != nullptr && rows.count > 3 * kRowsAhead)
    prefetch_row(cursor, rows[3 * kRowsAhead]);
  return SQLITE_OK;
}

int at_end(sqlite3_vtab_cursor* cursor) {
  return static_cast<Cursor*>(cursor)->rows.count == 0 ? 1 : 0;
}

int read_cell(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const auto& cursor = *static_cast<Cursor*>(base);
  cursor.script.last_cursor = base;
  cursor.script.last_column = column;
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
                               std::make_unique<Source>(search, script).release(),
                               forget) != SQLITE_OK ||
      sqlite3_exec(connection, statement.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Error(fmt::format("cannot create table {}: {}", name, sqlite3_errmsg(connection)));
  }
}

}  // namespace weft::sql
