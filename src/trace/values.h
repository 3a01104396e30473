// The types that a cell of a table can have, besides moments, integers, bools, doubles and enums.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <variant>

#include "base/units.h"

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

/// A number or moment that may be unknown, in half the room of a std::optional.
template <typename Value>
class Maybe {
 public:
  constexpr Maybe() = default;
  constexpr Maybe(Value value) : value_(value) {}

  constexpr explicit operator bool() const { return value_ != kUnknown; }
  constexpr Value operator*() const { return value_; }
  constexpr const Value* operator->() const { return &value_; }
  constexpr Value value_or(Value other) const { return *this ? value_ : other; }
  constexpr bool operator==(const Maybe&) const = default;

 private:
  static constexpr Value kUnknown{std::numeric_limits<int64_t>::min()};
  Value value_ = kUnknown;
};

using MaybeInt = Maybe<int64_t>;
using MaybeTime = Maybe<Timestamp>;

template <typename Type, typename... Types>
constexpr bool kIsOneOf = (std::is_same_v<Type, Types> || ...);

using Number = std::variant<int64_t, double>;
using ArgValue = std::variant<int64_t, double, StringId>;

}  // namespace weft
