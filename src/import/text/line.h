// The syntax of one line: weft SECONDS KIND NAME=VALUE... ;
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "trace/values.h"

namespace weft::text {

/// Costs its line, and not the file.
class BadLine : public Error {
 public:
  using Error::Error;
};

/// Both are as they were written.
struct LineField {
  std::string_view name;
  std::string_view value;

  /// NAME is "VALUE"; use `accepted`
  BadLine error(std::string_view accepted) const;
};

struct Line {
  Timestamp ts;
  std::string_view kind;
  std::vector<LineField> fields;

  /// Null if absent.
  const LineField* find(std::string_view name) const;
};

/// The part of `text` from our time on, if it is a line of ours. Anything may stand before it, such
/// as a program's unfinished line or the line number from grep.
std::optional<std::string_view> find_line(std::string_view text);

// These throw BadLine.

/// `text` is from `find_line`.
void parse_line(std::string_view text, Line& line);

/// The parts between the slashes of the value, which must be as many as those of `shape`.
std::vector<std::string_view> split_path(const LineField& field, std::string_view shape);
/// A word or a quoted string.
std::string parse_text(const LineField& field);
int64_t parse_integer(const LineField& field, int64_t lowest, int64_t highest);
Number parse_number(const LineField& field);
Timestamp parse_seconds(const LineField& field);

/// No time or duration is larger, so that their sums and differences cannot overflow.
constexpr int64_t kMaxNanoseconds = int64_t{1} << 61;

}  // namespace weft::text
