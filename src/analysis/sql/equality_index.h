#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/sql/schema.h"

namespace weft::sql {

/// The rows of a column, grouped by a hash of their value. Built in linear time, in at most eight
/// bytes a row.
class EqualityIndex {
 public:
  EqualityIndex(const Column& column, uint32_t rows);

  /// In rising order: every row that equals `value`, and seldom another.
  std::span<const uint32_t> candidates(const Value& value) const;

 private:
  uint32_t bucket_of(const Value& value) const;

  uint32_t buckets_;
  std::vector<uint32_t> starts_;  // of each bucket in `rows_`, and then the end
  std::vector<uint32_t> rows_;
};

/// The chance that two rows hold the same value, judged from a sample of fixed size.
double estimate_selectivity(const Column& column, uint32_t rows);

}  // namespace weft::sql
