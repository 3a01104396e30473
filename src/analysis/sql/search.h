// Finding the rows that a query may want, without reading the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/sql/schema.h"
#include "analysis/sql/sorting.h"

namespace weft::sql {

struct Condition {
  size_t column = 0;
  CodeTest test;
  bool operator==(const Condition&) const = default;
};

class TableSearch {
 public:
  explicit TableSearch(TableView table);

  const TableView& table() const { return table_; }
  /// Must come before the calls below.
  void derive_once();

  /// In rising order: all rows that meet the conditions, and others. Removes the conditions that
  /// all of those meet. The result stays valid as long as this object.
  Rows narrow(std::vector<Condition>& conditions);
  /// Null if there is none.
  const EqualityIndex* built_index(size_t column) const {
    return knowledge_[column].index ? &*knowledge_[column].index : nullptr;
  }

  /// The codes of a few hundred rows from all over the table, in rising order.
  std::span<const Code> sample(size_t column);
  /// The chance that two rows hold the same value, judged from the sample.
  double share_of_equals(size_t column);
  double share_that_meets(const Condition& condition);

 private:
  /// What is learnt about a column, once queries ask for it.
  struct Knowledge {
    std::vector<Code> sample;
    std::optional<EqualityIndex> index;
    uint64_t rows_read_for_want_of_index = 0;
  };

  /// The rows of `range` that are from `low` to `high` in a column that is in order.
  Rows between(size_t column, Rows range, int64_t low, int64_t high);
  /// Null until an index would have saved as much as it costs.
  const EqualityIndex* index_to_save(size_t column, uint32_t rows);

  TableView table_;
  bool is_derived_ = false;
  std::vector<Knowledge> knowledge_;
};

}  // namespace weft::sql
