// A column as queries see it, whatever the type of its cells.
//
// Filters, indexes and sorts work on codes: an integer for each cell that is not NULL. An integer
// is its own code, a real's code is in the order of the reals, and equal texts share a code.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/sql/value.h"
#include "trace/field.h"

namespace weft {
class StringPool;
}

namespace weft::sql {

/// As a std::optional, but made and tested without a branch: NULLs come at random.
class Code {
 public:
  constexpr Code() = default;
  constexpr Code(int64_t code, bool is_known = true)
      : is_known_(is_known), code_(code & -int64_t{is_known}) {}

  constexpr explicit operator bool() const { return is_known_; }
  /// Zero for NULL.
  constexpr int64_t operator*() const { return code_; }
  /// NULL is least.
  constexpr auto operator<=>(const Code&) const = default;

 private:
  bool is_known_ = false;
  int64_t code_ = 0;
};

constexpr int64_t kMinCode = std::numeric_limits<int64_t>::min();
constexpr int64_t kMaxCode = std::numeric_limits<int64_t>::max();

inline int64_t code_of_real(double real) {
  const auto bits = std::bit_cast<int64_t>(real);
  return bits < 0 ? kMinCode - bits : bits;
}

/// Takes the codes from `low` to `high`, or if inverted, all the others.
struct CodeTest {
  int64_t low = kMinCode;
  int64_t high = kMaxCode;
  bool is_inverted = false;
  bool takes_null = false;

  static constexpr CodeTest nothing() { return {.is_inverted = true}; }
  static constexpr CodeTest above(int64_t code) {
    return code < kMaxCode ? CodeTest{.low = code + 1} : nothing();
  }
  static constexpr CodeTest below(int64_t code) {
    return code > kMinCode ? CodeTest{.high = code - 1} : nothing();
  }

  constexpr bool operator==(const CodeTest&) const = default;
  constexpr bool is_range() const { return !is_inverted && !takes_null; }
  constexpr bool is_one_code() const { return is_range() && low == high; }
  /// Without a branch. It needs `low` to be at most `high`.
  constexpr bool takes(Code code) const {
    const auto from_low = [&](uint64_t to) { return to - static_cast<uint64_t>(low); };
    const bool is_taken = (from_low(*code) <= from_low(high)) != is_inverted;
    return ((code ? 1 : 0) & is_taken) + ((code ? 0 : 1) & takes_null) != 0;
  }
};

/// The numbers of rows: a run of the table, or of a list.
struct Rows {
  uint32_t first = 0;
  uint32_t count = 0;
  const uint32_t* list = nullptr;

  uint32_t operator[](uint32_t i) const { return list != nullptr ? list[first + i] : first + i; }
  /// Fewer than `most` where the rows end sooner.
  Rows part(uint32_t from, uint32_t most = UINT32_MAX) const {
    return {first + from, std::min(most, count - from), list};
  }
};

/// Where they matter for speed, calls take many rows at once.
class Cells {
 public:
  virtual ~Cells() = default;

  virtual void give(uint32_t row, sqlite3_context* result) const = 0;
  virtual Value value(uint32_t row) const = 0;
  virtual Code code(uint32_t row) const = 0;
  virtual void read(Rows rows, Code* codes) const = 0;
  /// Writes the rows that pass, and counts them. `kept` may be the list of `rows` itself.
  virtual uint32_t keep(Rows rows, CodeTest test, uint32_t* kept) const = 0;
  /// Only for a column of text.
  virtual std::string_view text(int64_t code) const = 0;

  /// Calls `visit(row, code)` for each of `rows`.
  void for_each(Rows rows, auto visit) const {
    std::array<Code, 256> codes;
    for (uint32_t done = 0; done < rows.count; done += codes.size()) {
      const Rows part = rows.part(done, codes.size());
      read(part, codes.data());
      for (uint32_t i = 0; i < part.count; ++i) visit(part[i], codes[i]);
    }
  }
};

/// kNumber holds both integers and reals, and converts neither. Its codes are those of the nearest
/// reals, so two values may share one.
enum class Type { kInteger, kReal, kNumber, kText };

enum class Order {
  kNone,
  kRising,   // integers that never fall from row to row, and no NULL
  kPosition  // the number of the row
};

struct ColumnView {
  std::string name;
  Type type{};
  Unit unit{};
  Order order{};
  std::shared_ptr<const Cells> cells;
  /// For text: all codes are below this, and with a pool, they are its ids.
  size_t text_codes = 0;
  const StringPool* pool = nullptr;
  /// Where the cells lie, to fetch them ahead of time. Null for those that are computed.
  const char* memory = nullptr;
  size_t cell_bytes = 0;
};

}  // namespace weft::sql
