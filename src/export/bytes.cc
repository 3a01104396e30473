#include "export/bytes.h"

#include <fmt/compile.h>

namespace weft {

void Bytes::put(double value) {
  char* const first = extend(kLongestNumber);
  shorten_to(fmt::format_to(first, FMT_COMPILE("{}"), value) - data());
}

void Bytes::put(Real real) {
  const size_t first = size_;
  put(real.value);
  if (view().find_first_not_of("-0123456789", first) == std::string_view::npos) put(".0");
}

void Bytes::grow(size_t count) { storage_.resize(size_ + std::max(size_, count)); }

}  // namespace weft
