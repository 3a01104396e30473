#include "import/xrt/cells.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "trace/clock_fit.h"

namespace weft::xrt {

std::string_view Cells::next() {
  const std::string_view cell = rest_.substr(0, rest_.find(','));
  rest_.remove_prefix(std::min(rest_.size(), cell.size() + 1));
  return trim(cell);
}

std::string_view without_padding(std::string_view line) {
  return trim(line.substr(0, line.find_last_not_of(", \t") + 1));
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](unsigned char a, unsigned char b) {
    return a == b || std::tolower(a) == std::tolower(b);
  });
}

std::optional<Timestamp> parse_milliseconds(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const size_t point = std::min(text.find('.'), text.size());
  const auto whole = parse_as<uint64_t>(text.substr(0, point));
  if (!whole || *whole >= kMaxDuration / kMillisecond) return std::nullopt;

  Duration ns = static_cast<Duration>(*whole) * kMillisecond;
  Duration unit = kMillisecond;
  for (const char digit : text.substr(std::min(point + 1, text.size()))) {
    if (digit < '0' || digit > '9') return std::nullopt;
    unit /= 10;
    ns += (digit - '0') * unit;
  }
  return Timestamp(is_negative ? -ns : ns);
}

}  // namespace weft::xrt
