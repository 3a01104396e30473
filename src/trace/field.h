// What a column means. It is declared once, in its row's `fields()`. Code that works on every
// table asks here, and never looks at a column's name.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "trace/values.h"

namespace weft {

enum class Role : uint8_t {
  kPlain,
  kMoment,        // moves with its trace. Every Timestamp is one, without saying so
  kBegin,         // the moment at which the row happens, or begins
  kLength,        // how long the row lasts from there; never negative
  kCpu,           // gets another number in a merge of two machines
  kDistinctName,  // of a device or stream: a merge keeps those of two files apart
  kDerived,       // the builder works it out, so no file needs to hold it
};

enum class Unit : uint8_t { kNone, kNanoseconds, kPartsPerMillion };

struct Meaning {
  Role role = Role::kPlain;
  Unit unit = Unit::kNone;
  /// The table is in order of this column.
  bool is_rising = false;
};

constexpr Meaning kBeginColumn{Role::kBegin, Unit::kNanoseconds, true};
constexpr Meaning kLengthColumn{Role::kLength, Unit::kNanoseconds};
constexpr Meaning kDurationColumn{.unit = Unit::kNanoseconds};
constexpr Meaning kCpuColumn{Role::kCpu};
constexpr Meaning kDistinctNameColumn{Role::kDistinctName};
constexpr Meaning kDerivedColumn{Role::kDerived};

struct Column : Meaning {
  std::string_view name;  // in SQL
};

template <typename Value>
concept Moment = kIsOneOf<Value, Timestamp, MaybeTime>;

/// One member of a row type.
template <typename Row, typename Value>
struct Field : Column {
  Value Row::* member;

  constexpr Field(std::string_view column, Value Row::* of_row, Meaning meaning = {})
      : Column{meaning, column}, member(of_row) {
    if (Moment<Value> && role == Role::kPlain) role = Role::kMoment;
    if (Moment<Value>) unit = Unit::kNanoseconds;
  }
};

/// The position of the field of `Row` that has this role, or the number of fields.
template <typename Row>
constexpr size_t position_of_role(Role role) {
  size_t position = 0;
  std::apply([&](auto... fields) { return ((fields.role == role || (++position, false)) || ...); },
             Row::fields());
  return position;
}

template <typename Row, Role role>
concept HasRole = position_of_role<Row>(role) < std::tuple_size_v<decltype(Row::fields())>;
template <typename Row>
concept Timed = HasRole<Row, Role::kBegin>;
template <typename Row>
concept Lasting = HasRole<Row, Role::kLength>;

/// The member with that role: `row.*kMember<Row, Role::kBegin>`.
template <typename Row, Role role>
constexpr auto kMember = std::get<position_of_role<Row>(role)>(Row::fields()).member;

template <Timed Row>
constexpr Timestamp begin_of(const Row& row) {
  return row.*kMember<Row, Role::kBegin>;
}

/// Zero for a row that is a moment. Unknown for a frame that never ends.
template <Timed Row>
constexpr MaybeInt length_of(const Row& row) {
  if constexpr (Lasting<Row>) return row.*kMember<Row, Role::kLength>;
  return 0;
}

}  // namespace weft
