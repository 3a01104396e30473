// The cells of XRT's comma-separated lines, in which nothing is quoted or escaped.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/number.h"
#include "base/units.h"

namespace weft::xrt {

class Cells {
 public:
  explicit Cells(std::string_view line) : rest_(line) {}

  /// Without the blanks around it. Empty beyond the last.
  std::string_view next();
  /// All that is left, with its commas.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// Less its blanks, and the empty cells with which a spreadsheet fills it up.
std::string_view without_padding(std::string_view line);

bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Exact to the nanosecond.
std::optional<Timestamp> parse_milliseconds(std::string_view text);

}  // namespace weft::xrt
