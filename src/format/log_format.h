// printf's formats. The writer follows one to store a log's values, and the reader to print them.
#pragma once

#include <stddef.h>

namespace weft::format {

struct Conversion {
  enum class Value { kNone, kSigned, kUnsigned, kDouble, kText, kPointer, kErrno, kIgnored };
  static constexpr int kAbsent = -1;
  static constexpr int kFromValue = -2;  // "*": a signed word before the value

  const char* begin;  // the '%'
  const char* flags_end;
  const char* end;
  int width;
  int precision;
  char size;  // 0, or one of hlLjzt; 'H' for hh and 'q' for ll
  char letter;
  Value value;
};

namespace detail {

constexpr bool is_one_of(char c, const char* set) {
  while (*set != '\0' && *set != c) ++set;
  return *set != '\0';
}

constexpr int parse_amount(const char*& next, int otherwise) {
  if (*next == '*') {
    ++next;
    return Conversion::kFromValue;
  }
  if (*next < '0' || *next > '9') return otherwise;
  int amount = 0;
  for (; *next >= '0' && *next <= '9'; ++next) {
    amount = amount < 100000 ? amount * 10 + (*next - '0') : amount;
  }
  return amount;
}

}  // namespace detail

/// Finds the first conversion in `format`. False if there is none, or one that we do not know, such
/// as "%1$d": the types of the values are unknown from there on, and the rest is plain text.
constexpr bool find_conversion(const char* format, Conversion& found) {
  using detail::is_one_of;
  using Value = Conversion::Value;
  while (*format != '\0' && *format != '%') ++format;
  if (*format == '\0') return false;

  const char* next = format + 1;
  while (is_one_of(*next, "-+ #0'")) ++next;
  found.begin = format;
  found.flags_end = next;
  found.width = detail::parse_amount(next, Conversion::kAbsent);
  found.precision = *next == '.' ? detail::parse_amount(++next, 0) : Conversion::kAbsent;
  found.size = is_one_of(*next, "hlqLjzt") ? *next++ : '\0';
  if (is_one_of(found.size, "hl") && *next == found.size) found.size = *next++ == 'h' ? 'H' : 'q';
  found.letter = *next;
  found.end = next + 1;

  if (is_one_of(found.letter, "dic")) {
    found.value = Value::kSigned;
  } else if (is_one_of(found.letter, "ouxX")) {
    found.value = Value::kUnsigned;
  } else if (is_one_of(found.letter, "fFeEgGaA")) {
    found.value = Value::kDouble;
  } else if (found.letter == 's' && found.size == '\0') {
    found.value = Value::kText;
  } else if (is_one_of(found.letter, "ps")) {
    found.value = Value::kPointer;
  } else if (found.letter == 'm') {
    found.value = Value::kErrno;
  } else if (found.letter == 'n') {
    found.value = Value::kIgnored;
  } else if (found.letter == '%') {
    found.value = Value::kNone;
  } else {
    return false;
  }
  return true;
}

}  // namespace weft::format
