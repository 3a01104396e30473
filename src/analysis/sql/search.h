// Finding the rows that a query may want, without reading the others.
//
// A search only narrows: it never misses a row that meets its conditions, but may return some that
// do not. SQLite tests each row again, so its own rules of comparison always decide.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/sql/equality_index.h"
#include "analysis/sql/schema.h"

namespace weft::sql {

/// The bounds help only on a column that is in order.
enum class Relation : uint8_t { kEqual, kAtLeast, kAtMost };

struct Condition {
  size_t column = 0;
  Relation relation{};
  Value value;  // text for a column of text, and otherwise with numeric affinity
};

/// Row numbers in rising order: a range of the table, or of a list.
struct Rows {
  uint32_t first = 0;
  uint32_t count = 0;
  const uint32_t* list = nullptr;

  uint32_t operator[](uint32_t i) const { return list != nullptr ? list[first + i] : first + i; }
};

class TableSearch {
 public:
  explicit TableSearch(TableView table);

  const TableView& table() const { return table_; }

  /// The result stays valid as long as this object.
  Rows find(std::span<const Condition> conditions);
  /// About how many rows `find` will return, whatever the conditions' values.
  double estimate_rows(std::span<const Condition> conditions);

 private:
  /// What is learnt about a column, once queries ask for it.
  struct Knowledge {
    std::optional<double> selectivity;
    std::optional<EqualityIndex> index;
    uint64_t rows_read_for_want_of_index = 0;
  };

  void derive_once();

  TableView table_;
  bool is_derived_ = false;
  std::vector<Knowledge> knowledge_;
};

}  // namespace weft::sql
