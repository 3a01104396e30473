// Finding statements in which SQLite only hands on the rows of one table. It has then left every
// condition and the order to the table, and the result can be copied a column at a time.
//
// The statement's program tells. SQLite may change how it compiles; a program of any other shape
// than this one is simply run.
//
//     VOpen ... VFilter, VColumn..., ResultRow, [DecrJumpZero,] VNext, Halt
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/sql/statement.h"

namespace weft::sql {

struct PlainScan {
  std::vector<size_t> columns;  // for each of the result, its number in the table
  uint32_t limit = UINT32_MAX;
};

/// `listing` is the statement with EXPLAIN before it, and with the same parameters.
std::optional<PlainScan> as_plain_scan(const Statement& listing);

}  // namespace weft::sql
