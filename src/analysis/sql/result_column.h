#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "analysis/sql/column.h"
#include "analysis/sql/value.h"
#include "trace/pages.h"
#include "trace/strings.h"

namespace weft::sql {

/// A column of a result, laid out as data frames are. It does not depend on the trace.
class ResultColumn {
 public:
  /// In the order of Value's alternatives. Only a whole column can be kMixed.
  enum class Kind : uint8_t { kNull, kInteger, kReal, kText, kBlob, kMixed };

  /// `declared` is its kind if it gets no values but NULL.
  ResultColumn(std::string name, Kind declared);

  void add(const Value& value);
  void add(const ColumnView& source, Rows rows);
  /// Settles its kind. Integers among reals become reals, unless one would be rounded.
  void finish();

  const std::string& name() const { return name_; }
  Kind kind() const { return kind_; }
  size_t size() const { return size_; }
  Value value(size_t row) const;

  std::span<const Kind> kinds() const { return {kinds_, size_}; }
  /// An integer; the bits of a real; or for text, 1 more than its index in `texts`. NULL is zero,
  /// or NaN in a column of reals.
  std::span<const int64_t> cells() const { return {cells_, size_}; }
  /// They are valid UTF-8.
  const StringPool& texts() const { return texts_; }

 private:
  static constexpr unsigned bit_of(Kind kind) { return 1U << static_cast<unsigned>(kind); }

  void make_room(size_t rows);
  void add_codes(const ColumnView& source, Rows rows, Kind kind, auto cell_of);
  int64_t cell_of_text(std::string_view text);
  bool has_exact_reals() const;

  std::string name_;
  Kind kind_;
  unsigned seen_kinds_ = 0;  // a bit for each but kNull
  size_t size_ = 0;
  size_t capacity_ = 0;
  Pages kind_pages_;
  Pages cell_pages_;
  Kind* kinds_ = nullptr;
  int64_t* cells_ = nullptr;
  StringPool texts_;
  StringPool blobs_;
  Pages cells_by_code_;  // of a source's texts; zero until one is met
};

}  // namespace weft::sql
