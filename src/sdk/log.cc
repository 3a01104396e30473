#include <errno.h>
#include <stdarg.h>
#include <sys/types.h>
#include <weft/weft.h>

#include "format/log_format.h"
#include "sdk/site_event.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

// Integers are widened here, so that a reader need not know the sizes of this machine's types.
// NOLINTBEGIN(bugprone-branch-clone): the types differ on other machines.
int64_t take_signed(char size, va_list& values) {
  switch (size) {
    case 'H': return static_cast<signed char>(va_arg(values, int));
    case 'h': return static_cast<short>(va_arg(values, int));
    case 'l': return va_arg(values, long);
    case 'q':
    case 'L':
    case 'j': return va_arg(values, long long);
    case 'z':
    case 't': return va_arg(values, ssize_t);
    default: return va_arg(values, int);
  }
}

uint64_t take_unsigned(char size, va_list& values) {
  switch (size) {
    case 'H': return static_cast<unsigned char>(va_arg(values, unsigned));
    case 'h': return static_cast<unsigned short>(va_arg(values, unsigned));
    case 'l': return va_arg(values, unsigned long);
    case 'q':
    case 'L':
    case 'j': return va_arg(values, unsigned long long);
    case 'z':
    case 't': return va_arg(values, size_t);
    default: return va_arg(values, unsigned);
  }
}
// NOLINTEND(bugprone-branch-clone)

void pack_value(const Conversion& conversion, va_list& values, Packer& packer) {
  using Value = Conversion::Value;
  if (conversion.width == Conversion::kFromValue) packer.word(weft_int_(va_arg(values, int)));
  int precision = conversion.precision;
  if (precision == Conversion::kFromValue) {
    precision = va_arg(values, int);
    packer.word(weft_int_(precision));
  }
  switch (conversion.value) {
    case Value::kSigned:
      packer.word(
          weft_int_(take_signed(conversion.letter == 'c' ? '\0' : conversion.size, values)));
      break;
    case Value::kUnsigned: packer.word(take_unsigned(conversion.size, values)); break;
    case Value::kDouble:
      packer.word(weft_double_(conversion.size == 'L'
                                   ? static_cast<double>(va_arg(values, long double))
                                   : va_arg(values, double)));
      break;
    case Value::kText:
      packer.text(va_arg(values, const char*),
                  precision < 0 ? SIZE_MAX : static_cast<size_t>(precision));
      break;
    case Value::kPointer: packer.word(reinterpret_cast<uintptr_t>(va_arg(values, void*))); break;
    case Value::kErrno: packer.word(weft_int_(errno)); break;
    case Value::kIgnored: va_arg(values, void*); break;
    case Value::kNone: break;
  }
}

}  // namespace

void weft_log_(const weft_site_* site, int level, const char* format, ...) {
  SiteEvent event(*site, kMaxPayloadWords);
  if (!event) return;
  Packer packer(event.payload());
  packer.word(weft_int_(level));
  va_list values;
  va_start(values, format);
  for (Conversion conversion{}; find_conversion(format, conversion); format = conversion.end) {
    pack_value(conversion, values, packer);
  }
  va_end(values);
  event.add(RecordType::kLog, packer.words());
}
