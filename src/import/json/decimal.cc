#include "import/json/decimal.h"

#include <algorithm>

#include "base/number.h"
#include "import/common/limits.h"

namespace weft::json {
namespace {

/// So many fit in 64 bits without a sign, and a date's nanoseconds have as many.
constexpr int kSafeDigits = 19;

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

/// Whether the sign is a minus.
bool take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-'); }

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

int64_t append_digit(int64_t value, char digit) {
  return value > limits::kTime / 10 ? limits::kTime : value * 10 + (digit - '0');
}

/// The first `count` digits of `whole` and `fraction` together, rounded by the next.
int64_t leading_digits(std::string_view whole, std::string_view fraction, int64_t count) {
  if (count < 0) return 0;
  int64_t value = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (count-- == 0) return digit >= '5' ? value + 1 : value;
      value = append_digit(value, digit);
    }
  }
  for (; count > 0 && value != 0 && value < limits::kTime; --count) {
    value = append_digit(value, '0');
  }
  return value;
}

MaybeInt scale_any_decimal(std::string_view text, int power) {
  const bool is_negative = take_sign(text);
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take(text, '.') ? take_digits(text) : "";
  if (whole.empty() && fraction.empty()) return {};

  int64_t exponent = 0;
  if (take(text, 'e') || take(text, 'E')) {
    const bool shrinks = take_sign(text);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return {};
    for (const char digit : digits) exponent = append_digit(exponent, digit);
    if (shrinks) exponent = -exponent;
  }
  if (!text.empty()) return {};

  const int64_t value = std::min(
      leading_digits(whole, fraction, std::ssize(whole) + power + exponent), limits::kTime);
  return is_negative ? -value : value;
}

/// Nearly all times are digits and a point, too few to overflow or need rounding.
MaybeInt scale_plain_decimal(std::string_view text, int power) {
  uint64_t value = 0;
  const char* at = text.begin();
  const auto read_digits = [&] {
    const char* const first = at;
    for (uint8_t digit = 0; at != text.end() && (digit = *at - '0') < 10; ++at) {
      value = value * 10 + digit;
    }
    return at - first;
  };
  const ptrdiff_t whole = read_digits();
  if (at != text.end() && *at == '.') ++at;
  const ptrdiff_t decimals = read_digits();
  if (at != text.end() || whole == 0 || whole + power > kSafeDigits || decimals > power) return {};
  for (ptrdiff_t missing = power - decimals; missing > 0; --missing) value *= 10;
  return static_cast<int64_t>(std::min<uint64_t>(value, limits::kTime));
}

}  // namespace

MaybeInt scale_decimal(std::string_view text, int power) {
  const MaybeInt plain = scale_plain_decimal(text, power);
  return plain ? plain : scale_any_decimal(text, power);
}

MaybeInt parse_integer(std::string_view text) {
  const auto value = parse_as<int64_t>(text);
  return value ? *value : MaybeInt();
}

std::optional<Number> parse_number(std::string_view text) {
  int64_t integer = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), integer);
  if (end == text.end())
    return failure == std::errc() ? std::optional<Number>(integer) : std::nullopt;
  if (const auto real = parse_as<double>(text)) return *real;
  return std::nullopt;
}

}  // namespace weft::json
