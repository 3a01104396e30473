#include "analysis/sql/search.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weft::sql {
namespace {

/// Filtering so few rows is as quick as a lookup.
constexpr uint32_t kFewRows = 8;
constexpr uint32_t kRowsPerBinarySearch = 256;
constexpr uint64_t kScansPerIndex = 4;

/// How many of `rows` are such, where all that are come first.
uint32_t count_leading(Rows rows, auto is_such) {
  const auto offsets = std::views::iota(0U, rows.count);
  return std::ranges::partition_point(offsets, [&](uint32_t i) { return is_such(rows[i]); }) -
         offsets.begin();
}

/// The same, but quicker where they are few.
uint32_t count_few_leading(Rows rows, auto is_such) {
  uint32_t known = 0;
  while (known < rows.count / 2 && is_such(rows[2 * known])) known = 2 * known + 1;
  return known + count_leading(rows.part(known, known + 1), is_such);
}

Rows intersect(Rows rows, Rows range) {
  const uint32_t end = range.first + range.count;
  if (rows.count == 0 || (rows[0] >= range.first && rows[rows.count - 1] < end)) return rows;
  rows = rows.part(count_leading(rows, [&](uint32_t row) { return row < range.first; }));
  return rows.part(0, count_leading(rows, [&](uint32_t row) { return row < end; }));
}

}  // namespace

TableSearch::TableSearch(TableView table)
    : table_(std::move(table)), knowledge_(table_.columns.size()) {}

void TableSearch::derive_once() {
  if (!table_.derive || is_derived_) return;
  TableView derived = table_.derive();
  table_.rows = derived.rows;
  std::ranges::move(derived.columns, table_.columns.begin());
  is_derived_ = true;
}

const EqualityIndex* TableSearch::index_to_save(size_t column, uint32_t rows) {
  Knowledge& known = knowledge_[column];
  if (!known.index) {
    known.rows_read_for_want_of_index += rows;
    if (known.rows_read_for_want_of_index <= kScansPerIndex * table_.rows) return nullptr;
    known.index.emplace(table_.columns[column], table_.rows);
  }
  return &*known.index;
}

Rows TableSearch::between(size_t column, Rows range, int64_t low, int64_t high) {
  const ColumnView& view = table_.columns[column];
  if (view.order == Order::kPosition) {
    low = std::max<int64_t>(low, range.first);
    high = std::min(high, int64_t{range.first} + range.count - 1);
    return low > high ? Rows() : range.part(low - range.first, high - low + 1);
  }
  // Ids lie close together, and moments do not: an index of those would save nothing.
  if (low == high && view.unit == Unit::kNone) {
    const EqualityIndex* index = index_to_save(column, kRowsPerBinarySearch);
    if (index != nullptr && index->is_exact()) return intersect(index->candidates(low), range);
  }
  const Cells& cells = *view.cells;
  const auto is_below = [&](uint32_t row) { return *cells.code(row) < low; };
  const auto is_within = [&](uint32_t row) { return *cells.code(row) <= high; };
  if (low == kMinCode) return range.part(0, count_leading(range, is_within));
  range = range.part(count_leading(range, is_below));
  return high == kMaxCode ? range : range.part(0, count_few_leading(range, is_within));
}

Rows TableSearch::narrow(std::vector<Condition>& conditions) {
  Rows range{0, table_.rows};
  std::erase_if(conditions, [&](const Condition& condition) {
    const auto& [column, test] = condition;
    if (test == CodeTest::nothing()) range = {};
    if (table_.columns[column].order == Order::kNone || test.is_inverted) return false;
    range = between(column, range, test.low, test.high);
    return true;
  });

  Rows best = range;
  auto met = conditions.end();
  for (auto at = conditions.begin(); at != conditions.end() && best.count > kFewRows; ++at) {
    if (!at->test.is_one_code()) continue;
    const EqualityIndex* index = index_to_save(at->column, best.count);
    if (index == nullptr) continue;
    const Rows listed = intersect(index->candidates(at->test.low), range);
    if (listed.count >= best.count) continue;
    best = listed;
    met = index->is_exact() ? at : conditions.end();
  }
  if (met != conditions.end()) conditions.erase(met);
  return best;
}

std::span<const Code> TableSearch::sample(size_t column) {
  constexpr uint32_t kSampleSize = 512;
  std::vector<Code>& codes = knowledge_[column].sample;
  if (codes.empty() && table_.rows > 0) {
    const uint32_t stride = (table_.rows - 1) / kSampleSize + 1;
    // A fixed stride could keep step with a loop of the traced program.
    for (uint32_t i = 0; i < table_.rows / stride; ++i) {
      codes.push_back(table_.columns[column].cells->code(i * stride + scatter(i, stride)));
    }
    std::ranges::sort(codes);
  }
  return codes;
}

double TableSearch::share_of_equals(size_t column) {
  const auto codes = sample(column);
  if (codes.size() < 2) return 1;
  double equal_pairs = 0;
  for (size_t i = 1, equals_before = 0; i < codes.size(); ++i) {
    equals_before = codes[i] && codes[i] == codes[i - 1] ? equals_before + 1 : 0;
    equal_pairs += static_cast<double>(equals_before);
  }
  const auto count = static_cast<double>(codes.size());
  return equal_pairs / (count * (count - 1) / 2) + 1.0 / table_.rows;
}

double TableSearch::share_that_meets(const Condition& condition) {
  const auto codes = sample(condition.column);
  const auto count = static_cast<double>(
      std::ranges::count_if(codes, [&](Code code) { return condition.test.takes(code); }));
  const double share = (count + 0.5) / (static_cast<double>(codes.size()) + 0.5);
  // The sample is too small to tell a rare value from a unique one.
  const bool is_rare = count < 2 && condition.test.is_one_code();
  return is_rare ? std::min(share, share_of_equals(condition.column)) : share;
}

}  // namespace weft::sql
