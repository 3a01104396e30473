#pragma once

#include <optional>
#include <string_view>

#include "trace/values.h"

namespace weft::json {

/// A decimal number, with any fraction and exponent, times ten to the `power`, rounded to nearest.
/// No double is involved, since one cannot hold the nanoseconds of a date. What is too large comes
/// out as the limit of time, and what is no number as unknown.
MaybeInt scale_decimal(std::string_view text, int power);

inline MaybeInt microseconds_to_ns(std::string_view text) { return scale_decimal(text, 3); }

MaybeInt parse_integer(std::string_view text);

/// Also "inf" and "nan". None for an integer beyond 64 bits, which a double would spoil.
std::optional<Number> parse_number(std::string_view text);

}  // namespace weft::json
