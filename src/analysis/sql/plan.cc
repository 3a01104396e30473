#include "analysis/sql/plan.h"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>

namespace weft::sql {
namespace {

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

/// The constraint that names one row by its id, or -1. Testing that row is best left to SQLite.
int find_lookup_by_id(const TableView& table, const sqlite3_index_info& info) {
  for (int number = 0; number < info.nConstraint; ++number) {
    const auto& offered = info.aConstraint[number];
    if (offered.usable != 0 && offered.op == SQLITE_INDEX_CONSTRAINT_EQ && offered.iColumn >= 0 &&
        table.columns[offered.iColumn].order == Order::kPosition) {
      return number;
    }
  }
  return -1;
}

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

}  // namespace

Plan make_plan(TableSearch& search, sqlite3_index_info* info, ScriptHints script) {
  search.derive_once();
  const TableView& table = search.table();
  Plan plan;
  Estimate estimate;
  const int by_id = find_lookup_by_id(table, *info);
  plan.is_by_id = by_id >= 0;
  for (int number = 0; number < info->nConstraint; ++number) {
    if (plan.is_by_id && number != by_id) continue;
    const auto constraint =
        Constraint::from(info, number, table.columns, script.may_have_outer_join);
    if (!constraint) continue;
    const ColumnView& column = table.columns[constraint->column];
    // Only good for an estimate: SQLite gets a cast or a long hex number wrong here.
    sqlite3_value* constant = nullptr;
    sqlite3_vtab_rhs_value(info, number, &constant);
    const bool is_fixed = constant != nullptr || constraint->takes_no_value();
    const auto test = is_fixed ? constraint->test(column, constant) : std::nullopt;
    estimate.add(search, *constraint, is_fixed, test);
    if (constraint->takes_no_value()) plan.conditions.push_back({constraint->column, *test});
    if (info->aConstraint[number].usable == 0) continue;
    plan.constraints.push_back(*constraint);
    const bool is_final = plan.constraints.back().is_final = constraint->is_exact(column, constant);
    info->aConstraintUsage[number] = {.argvIndex = static_cast<int>(plan.constraints.size()),
                                      .omit = static_cast<uint8_t>(is_final)};
  }
  if (const auto order = order_for(table, info, estimate.is_lookup())) {
    info->orderByConsumed = 1;
    plan.order = *order;
    plan.may_stop_early = sqlite3_vtab_distinct(info) != 1;  // GROUP BY seldom does
  }
  if (!script.may_tell_equal_rows_apart) plan.distinct_text = distinct_text_of(table, info);
  // A subquery may mention them all by setting every bit.
  plan.mentioned_columns = info->colUsed & ((uint64_t{1} << table.columns.size()) - 1);

  // SQLite 3.40 forgets the cost of sorting a join of virtual tables, so order earns a discount.
  constexpr double kCostInOrder = 0.3;
  constexpr double kCostToFilter = 0.05;  // of a row; giving one costs 1, as does a start
  const double weight =
      table.rows * (info->orderByConsumed != 0 && !estimate.is_lookup() ? kCostInOrder : 1);
  const double rows = std::max(weight * estimate.given(), 1.0);
  info->estimatedRows = std::llround(rows);
  info->estimatedCost = 1 + rows + kCostToFilter * weight * estimate.searched();
  return plan;
}

}  // namespace weft::sql
