#include "analysis/sql/equality_index.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace weft::sql {
namespace {

/// A real that equals an integer hashes like it.
uint64_t hash_of(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return std::hash<std::string_view>()(*text);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    const bool whole = *real == std::trunc(*real) && *real >= -0x1p63 && *real < 0x1p63;
    return whole ? static_cast<int64_t>(*real) : std::hash<double>()(*real);
  }
  return 0;
}

/// A number below `limit`. The golden ratio spreads evenly spaced keys, such as ids, evenly.
uint32_t scatter(uint64_t key, uint32_t limit) {
  return static_cast<uint32_t>((key * 0x9e3779b97f4a7c15 >> 32) * limit >> 32);
}

bool is_null(const Value& value) { return std::holds_alternative<Null>(value); }

}  // namespace

EqualityIndex::EqualityIndex(const Column& column, uint32_t rows)
    : buckets_(std::max(rows, 1U)), starts_(size_t{buckets_} + 1) {
  for (uint32_t row = 0; row < rows; ++row) {
    if (const Value value = column.at(row); !is_null(value)) ++starts_[bucket_of(value)];
  }
  // Each bucket is filled from its end, which leaves its start behind.
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for (uint32_t row = rows; row-- > 0;) {
    if (const Value value = column.at(row); !is_null(value)) {
      rows_[--starts_[bucket_of(value)]] = row;
    }
  }
}

std::span<const uint32_t> EqualityIndex::candidates(const Value& value) const {
  const uint32_t bucket = bucket_of(value);
  return {rows_.begin() + starts_[bucket], rows_.begin() + starts_[bucket + 1]};
}

uint32_t EqualityIndex::bucket_of(const Value& value) const {
  return scatter(hash_of(value), buckets_);
}

double estimate_selectivity(const Column& column, uint32_t rows) {
  constexpr uint32_t kSampleSize = 512;
  if (rows < 2) return 1;
  const uint32_t samples = std::min(rows, kSampleSize);
  const uint32_t stride = rows / samples;
  std::unordered_map<uint64_t, uint32_t> seen;
  double equal_pairs = 0;
  for (uint32_t i = 0; i < samples; ++i) {
    // A fixed stride could keep step with a loop of the traced program.
    const Value value = column.at(i * stride + scatter(i, stride));
    if (!is_null(value)) equal_pairs += seen[hash_of(value)]++;
  }
  return equal_pairs / (samples * (samples - 1) / 2.0) + 1.0 / rows;
}

}  // namespace weft::sql
