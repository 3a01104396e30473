// What a term of a query asks of one column, by SQLite's rules of comparison.
#pragma once

#include <cstddef>
#include <optional>

#include "analysis/sql/scan.h"

struct sqlite3_index_info;
struct sqlite3_value;

namespace weft::sql {

/// As `column >= ?`. The value comes when the scan starts.
struct Constraint {
  size_t column = 0;
  int relation = 0;       // one of SQLITE_INDEX_CONSTRAINT_*
  bool is_list = false;   // IN, with all of its texts at once
  bool is_final = false;  // SQLite does not test the rows again
  bool operator==(const Constraint&) const = default;

  /// Nothing if a scan cannot use that constraint of `info`. For one whose value is not at hand
  /// yet, what it implies whatever the value.
  static std::optional<Constraint> from(sqlite3_index_info* info, int number,
                                        std::span<const ColumnView> columns, bool has_outer_join);

  /// Whether the scan gives only rows that meet it, so that SQLite need not test them. `value` is
  /// null unless it is a constant.
  bool is_exact(const ColumnView& view, sqlite3_value* value) const;
  /// Nothing where codes cannot tell which rows match.
  std::optional<CodeTest> test(const ColumnView& view, sqlite3_value* value) const;
  /// Never rules out a row that meets it.
  void apply(const ColumnView& view, sqlite3_value* value, Scan& scan) const;

  bool is_equality() const;
  bool is_lower_bound() const;
  bool is_upper_bound() const;
  bool takes_no_value() const;
};

}  // namespace weft::sql
