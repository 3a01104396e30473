#include "analysis/sql/scan.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/parallel.h"

namespace weft::sql {
namespace {

constexpr uint32_t kFirstBatch = 16;
constexpr uint32_t kPiece = 1 << 16;  // for one core at a time
constexpr uint32_t kMostPieces = 16;
constexpr uint64_t kBandGrowth = 32;
constexpr uint64_t kBeyondAllRows = uint64_t{1} << 32;

}  // namespace

void Scan::reset() {
  unmet_.clear();
  texts_.clear();
}

void Scan::start(std::span<const SortKey> keys, bool may_stop_early) {
  keys_ = keys;
  if (keys.empty()) return find_candidates();
  conditions_ = unmet_;
  keys_left_ = CodeTest{.takes_null = true};
  band_reach_ = may_stop_early ? 0 : kBeyondAllRows;
}

void Scan::find_candidates() {
  constexpr size_t kTextsPerRow = 16;
  candidates_ = search_.narrow(unmet_);
  batch_size_ = kFirstBatch;
  for (TextCondition& text : texts_) {
    const size_t codes = search_.table().columns[text.column].text_codes;
    if (candidates_.count >= codes / kTextsPerRow) text.verdicts.resize(codes + 1);
  }
}

Rows Scan::next_unsorted() {
  if (unmet_.empty() && texts_.empty()) return std::exchange(candidates_, {});
  Rows kept;
  while (kept.count == 0 && candidates_.count > 0) {
    const Rows batch = candidates_.part(0, batch_size_);
    candidates_ = candidates_.part(batch.count);
    batch_size_ = std::min(16 * batch_size_, kMostPieces * kPiece);
    kept = filter(batch);
  }
  return kept;
}

Rows Scan::filter(Rows rows) {
  const std::vector<ColumnView>& columns = search_.table().columns;
  rows_read_ += rows.count;
  if (rows.count > batch_capacity_) {
    batch_ = std::make_unique_for_overwrite<uint32_t[]>(rows.count);
    batch_capacity_ = rows.count;
  }
  const auto filter_piece = [&](Rows piece, uint32_t* kept) {
    for (const auto& [column, test] : unmet_) {
      piece = {0, columns[column].cells->keep(piece, test, kept), kept};
    }
    return piece;
  };

  if (rows.count <= kPiece || unmet_.empty()) {
    rows = filter_piece(rows, batch_.get());
  } else {
    std::array<Rows, kMostPieces> pieces;
    in_parallel_runs(rows.count, kPiece, [&](uint32_t begin, uint32_t end) {
      pieces[begin / kPiece] = filter_piece(rows.part(begin, end - begin), &batch_[begin]);
    });
    rows = {0, 0, batch_.get()};
    for (const Rows& piece : pieces) {
      if (piece.count == 0) continue;
      std::memmove(&batch_[rows.count], piece.list, piece.count * sizeof(uint32_t));
      rows.count += piece.count;
    }
  }

  for (TextCondition& text : texts_) {
    if (text.verdicts.empty()) continue;
    const Cells& cells = *columns[text.column].cells;
    uint32_t count = 0;
    cells.for_each(rows, [&](uint32_t row, Code code) {
      int8_t& verdict = text.verdicts[*code + (code ? 1 : 0)];
      if (verdict == 0) {
        verdict = !text.may_match || (code && text.may_match(cells.text(*code))) ? 1 : -1;
      }
      batch_[count] = row;
      count += verdict > 0 ? 1 : 0;
      if (!text.may_match) verdict = -1;
    });
    rows = {0, count, batch_.get()};
  }
  return rows;
}

/// The first key of a row that is about `band_reach_` places into the result: places of the sample,
/// for a column in no order. Nothing if the band is the last.
Code Scan::end_of_band() {
  const auto [column, is_falling] = keys_.front();
  const ColumnView& view = search_.table().columns[column];
  const auto place_among = [&, is_falling = is_falling](size_t count) {
    return is_falling ? count - 1 - band_reach_ : band_reach_;
  };
  if (band_reach_ >= kBeyondAllRows || view.type == Type::kText) return {};
  if (view.order != Order::kNone) {
    unmet_ = conditions_;
    const Rows rows = search_.narrow(unmet_);
    return band_reach_ < rows.count ? view.cells->code(rows[place_among(rows.count)]) : Code();
  }
  const auto sample = search_.sample(column);
  const std::span known(std::ranges::upper_bound(sample, Code()), sample.end());
  return band_reach_ < known.size() ? known[place_among(known.size())] : Code();
}

Rows Scan::next_sorted() {
  const auto [column, is_falling] = keys_.front();
  for (sorted_.clear(); sorted_.empty() && keys_left_;) {
    const Code end = end_of_band();
    band_reach_ = kBandGrowth * (band_reach_ + 1);
    CodeTest band = *keys_left_;
    if (!end || *end == (is_falling ? band.low : band.high)) {
      keys_left_.reset();
    } else if (!band.takes(end)) {
      continue;
    } else if (is_falling) {
      band = {*end, band.high};
      keys_left_->high = *end - 1;
    } else {
      band.high = *end;
      keys_left_ = {.low = *end + 1};
    }

    unmet_ = conditions_;
    if (band != CodeTest{.takes_null = true}) require(column, band);
    find_candidates();
    batch_size_ = kMostPieces * kPiece;
    Rows rows = candidates_;
    std::vector<uint32_t> kept;
    if (!unmet_.empty() || !texts_.empty()) {
      for (Rows batch; (batch = next_unsorted()).count > 0;) {
        for (uint32_t i = 0; i < batch.count; ++i) kept.push_back(batch[i]);
      }
      rows = {0, static_cast<uint32_t>(kept.size()), kept.data()};
    }
    sorted_ = sort_rows(rows, search_.table().columns, keys_);
  }
  return {0, static_cast<uint32_t>(sorted_.size()), sorted_.data()};
}

}  // namespace weft::sql
