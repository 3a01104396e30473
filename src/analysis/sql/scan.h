// The rows that meet a query's conditions, in its order. They come in batches that start small, so
// a query that stops early, as with LIMIT or EXISTS, pays for little more than it takes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/sql/search.h"

namespace weft::sql {

/// Asked once for each distinct text of a column. It only saves work: a scan skips it where the
/// texts far outnumber the rows, so SQLite must test each row again.
struct TextCondition {
  size_t column = 0;
  /// Without it, the first row of each text passes, and of NULL: all that DISTINCT needs.
  std::function<bool(std::string_view)> may_match;
  std::vector<int8_t> verdicts;  // for NULL and then by code: 1, -1, or 0 until asked
};

class Scan {
 public:
  /// Adds to `rows_read` as it filters.
  Scan(TableSearch& search, uint64_t& rows_read) : search_(search), rows_read_(rows_read) {}

  /// Forgets the conditions, and keeps their memory: a join scans once for each row.
  void reset();
  [[gnu::always_inline]] void require(size_t column, CodeTest added) {
    for (auto& [other, test] : unmet_) {
      if (other != column || !test.is_range() || added.is_inverted) continue;
      test = {std::max(test.low, added.low), std::min(test.high, added.high)};
      if (test.low > test.high) test = CodeTest::nothing();
      return;
    }
    Condition& condition = unmet_.emplace_back();
    condition.column = column;
    condition.test = added;
  }
  void require(TextCondition condition) { texts_.push_back(std::move(condition)); }
  /// With no `keys`, in the table's order, as are rows that tie. `may_stop_early` sorts a little
  /// first, at some cost if all rows are then taken.
  void start(std::span<const SortKey> keys, bool may_stop_early);

  /// No rows at the end. The others last until the next call.
  Rows next() { return keys_.empty() ? next_unsorted() : next_sorted(); }

 private:
  void find_candidates();
  Rows next_unsorted();
  Rows filter(Rows rows);
  Rows next_sorted();
  Code end_of_band();

  TableSearch& search_;
  uint64_t& rows_read_;
  std::vector<Condition> unmet_;  // by some of the candidates
  std::vector<TextCondition> texts_;
  Rows candidates_;
  uint32_t batch_size_ = 0;
  std::unique_ptr<uint32_t[]> batch_;
  uint32_t batch_capacity_ = 0;

  // Sorted rows come in bands: each has the rows in a range of the first key.
  std::span<const SortKey> keys_;
  std::vector<Condition> conditions_;
  std::optional<CodeTest> keys_left_;  // the first keys of later bands
  uint64_t band_reach_ = 0;
  std::vector<uint32_t> sorted_;
};

}  // namespace weft::sql
