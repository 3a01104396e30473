#include "import/weft/log_text.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <system_error>

#include "format/log_format.h"

namespace weft {
namespace {

using format::Conversion;

/// Widths and precisions come from the file, and must not blow a record up.
constexpr int kMaxWidth = 1024;

int read_amount(int amount, Record& values) {
  return static_cast<int>(std::clamp<int64_t>(
      amount == Conversion::kFromValue ? values.payload.read<int64_t>() : amount, -kMaxWidth,
      kMaxWidth));
}

/// The format is rebuilt from parts that find_conversion has checked, and matches `value`'s type.
template <typename Value>
void print(std::string& out, const Conversion& conversion, int width, int precision,
           const std::string& letters, Value value) {
  const std::string format = std::string(conversion.begin, conversion.flags_end) + "*.*" + letters;
  char text[3 * kMaxWidth];
  const int length = std::snprintf(text, sizeof text, format.c_str(), width, precision, value);
  if (length > 0) out.append(text, std::min(static_cast<size_t>(length), sizeof text - 1));
}

/// Firmware widens a value by its own type, and printf goes by the format's.
template <typename Wide>
Wide narrowed(uint64_t word, char size) {
  const int unused = size == 'H' ? 56 : size == 'h' ? 48 : size == '\0' ? 32 : 0;
  return static_cast<Wide>(word << unused) >> unused;
}

void print_value(std::string& out, const Conversion& conversion, Record& values) {
  using Value = Conversion::Value;
  const int width =
      conversion.width == Conversion::kAbsent ? 0 : read_amount(conversion.width, values);
  const int precision = read_amount(conversion.precision, values);
  const auto as = [&](const std::string& letters, auto value) {
    if (values.is_short()) {
      out += "...";
    } else {
      print(out, conversion, width, precision, letters, value);
    }
  };
  const std::string letter(1, conversion.letter);
  switch (conversion.value) {
    case Value::kNone: out += '%'; break;
    case Value::kIgnored: break;
    case Value::kSigned:
      if (conversion.letter == 'c') return as("c", static_cast<int>(values.word()));
      return as("ll" + letter, narrowed<long long>(values.word(), conversion.size));
    case Value::kUnsigned:
      return as("ll" + letter, narrowed<unsigned long long>(values.word(), conversion.size));
    case Value::kDouble: return as(letter, std::bit_cast<double>(values.word()));
    case Value::kText: return as("s", std::string(values.text()).c_str());
    case Value::kPointer: return as("p", reinterpret_cast<void*>(values.word()));
    case Value::kErrno:
      return as("s", std::generic_category().message(static_cast<int>(values.word())).c_str());
  }
}

}  // namespace

std::string format_log(const char* format, Record& values, bool has_narrow_long) {
  std::string out;
  for (Conversion conversion{}; format::find_conversion(format, conversion);
       format = conversion.end) {
    out.append(format, conversion.begin);
    if (has_narrow_long && std::string_view("lzt").find(conversion.size) != std::string_view::npos)
      conversion.size = '\0';
    print_value(out, conversion, values);
  }
  out += format;
  // Those who come from printf end their lines.
  if (out.ends_with('\n')) out.pop_back();
  return out;
}

}  // namespace weft
