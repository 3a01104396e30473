#include "analysis/sql/result_column.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.h"

namespace weft::sql {
namespace {

bool is_exact_as_real(int64_t integer) {
  const auto real = static_cast<double>(integer);
  return real < 0x1p63 && static_cast<int64_t>(real) == integer;
}

}  // namespace

ResultColumn::ResultColumn(std::string name, Kind declared)
    : name_(std::move(name)), kind_(declared) {
  make_room(1);  // so that an empty column has an address too
}

void ResultColumn::make_room(size_t rows) {
  constexpr size_t kLeastRows = 512;
  if (size_ + rows <= capacity_) return;
  capacity_ = std::max({size_ + rows, 2 * capacity_, kLeastRows});
  kinds_ = kind_pages_.array_of<Kind>(capacity_).data();
  cells_ = cell_pages_.array_of<int64_t>(capacity_).data();
}

int64_t ResultColumn::cell_of_text(std::string_view text) {
  const StringId known = texts_.find(text);
  return int64_t{(known ? known : texts_.intern(to_utf8(text))).index()} + 1;
}

void ResultColumn::add(const Value& value) {
  make_room(1);
  const size_t row = size_++;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    cells_[row] = *integer;
  } else if (const auto* text = std::get_if<std::string_view>(&value)) {
    cells_[row] = cell_of_text(*text);
  } else if (const auto* real = std::get_if<double>(&value); real && !std::isnan(*real)) {
    cells_[row] = std::bit_cast<int64_t>(*real);
  } else if (const auto* blob = std::get_if<Blob>(&value)) {
    cells_[row] = blobs_.intern(blob->bytes).index();
  } else {
    return;  // SQL has no NaN, and takes a table's for NULL
  }
  kinds_[row] = static_cast<Kind>(value.index());
  seen_kinds_ |= bit_of(kinds_[row]);
}

void ResultColumn::add_codes(const ColumnView& source, Rows rows, Kind kind, auto cell_of) {
  std::array<Code, 256> codes;
  for (uint32_t done = 0; done < rows.count; done += codes.size()) {
    const Rows part = rows.part(done, codes.size());
    source.cells->read(part, codes.data());
    Kind* const kinds = kinds_ + size_;
    int64_t* const cells = cells_ + size_;
    size_ += part.count;
    // Many columns are NULL throughout, and a page that is never written costs nothing.
    const std::span filled(codes.data(), part.count);
    if (std::ranges::none_of(filled, [](Code code) { return static_cast<bool>(code); })) continue;
    seen_kinds_ |= bit_of(kind);
    for (size_t i = 0; i < filled.size(); ++i) {
      kinds[i] = filled[i] ? kind : Kind::kNull;
      cells[i] = cell_of(filled[i]);
    }
  }
}

void ResultColumn::add(const ColumnView& source, Rows rows) {
  make_room(rows.count);
  if (source.type == Type::kInteger) {
    add_codes(source, rows, Kind::kInteger, [](Code code) { return *code; });
  } else if (source.type == Type::kText) {
    const std::span cells_by_code = cells_by_code_.array_of<int64_t>(source.text_codes);
    add_codes(source, rows, Kind::kText, [&](Code code) -> int64_t {
      if (!code) return 0;
      int64_t& cell = cells_by_code[*code];
      if (cell == 0) cell = cell_of_text(source.cells->text(*code));
      return cell;
    });
  } else {
    for (uint32_t i = 0; i < rows.count; ++i) add(source.cells->value(rows[i]));
  }
}

bool ResultColumn::has_exact_reals() const {
  if (seen_kinds_ != (bit_of(Kind::kInteger) | bit_of(Kind::kReal))) return false;
  for (size_t row = 0; row < size_; ++row) {
    if (kinds_[row] == Kind::kInteger && !is_exact_as_real(cells_[row])) return false;
  }
  return true;
}

void ResultColumn::finish() {
  cells_by_code_ = {};
  if (std::has_single_bit(seen_kinds_)) {
    kind_ = static_cast<Kind>(std::countr_zero(seen_kinds_));
  } else if (seen_kinds_ != 0) {
    kind_ = has_exact_reals() ? Kind::kReal : Kind::kMixed;
  }
  if (kind_ != Kind::kReal) return;
  for (size_t row = 0; row < size_; ++row) {
    if (kinds_[row] == Kind::kNull) {
      cells_[row] = std::bit_cast<int64_t>(std::numeric_limits<double>::quiet_NaN());
    } else if (std::exchange(kinds_[row], Kind::kReal) == Kind::kInteger) {
      cells_[row] = std::bit_cast<int64_t>(static_cast<double>(cells_[row]));
    }
  }
}

Value ResultColumn::value(size_t row) const {
  const int64_t cell = cells_[row];
  switch (kinds_[row]) {
    case Kind::kInteger: return cell;
    case Kind::kReal: return std::bit_cast<double>(cell);
    case Kind::kText: return texts_[StringId(cell - 1)];
    case Kind::kBlob: return Blob{blobs_[StringId(cell)]};
    default: return Null();
  }
}

}  // namespace weft::sql
