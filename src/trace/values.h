// The types that a cell of a table can have, besides integers, bools, doubles and enums.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <variant>

namespace weft {

/// The position of a row in the table of `Row`. The default is none: NULL in SQL.
template <typename Row>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : number_(static_cast<uint32_t>(index + 1)) {}

  constexpr explicit operator bool() const { return number_ != 0; }
  /// For none, a number beyond every row.
  constexpr uint32_t index() const { return number_ - 1; }
  constexpr bool operator==(const Id&) const = default;
  constexpr auto operator<=>(const Id& other) const { return index() <=> other.index(); }

 private:
  // None is zero, so that a column which is never used takes no memory.
  uint32_t number_ = 0;
};

using StringId = Id<struct StringTag>;
using ArgSetId = Id<struct ArgSetTag>;

/// A time or count that may be unknown, in half the room of a std::optional.
class MaybeInt {
 public:
  constexpr MaybeInt() = default;
  constexpr MaybeInt(int64_t value) : value_(value) {}

  constexpr explicit operator bool() const { return value_ != kUnknown; }
  constexpr int64_t operator*() const { return value_; }
  constexpr int64_t value_or(int64_t other) const { return *this ? value_ : other; }
  constexpr bool operator==(const MaybeInt&) const = default;

 private:
  static constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();
  int64_t value_ = kUnknown;
};

using Number = std::variant<int64_t, double>;
using ArgValue = std::variant<int64_t, double, StringId>;

}  // namespace weft
