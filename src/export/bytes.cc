#include "export/bytes.h"

#include <fmt/compile.h>

#include <algorithm>

namespace weft {

void Bytes::put(double value) {
  end_ = fmt::format_to(extend(kLongestNumber), FMT_COMPILE("{}"), value);
}

void Bytes::put(Real real) {
  const size_t first = size();
  put(real.value);
  if (view().find_first_not_of("-0123456789", first) == std::string_view::npos) put(".0");
}

void Bytes::grow(size_t count) {
  const size_t capacity = 2 * size() + count + kLongestNumber;
  auto larger = std::make_unique_for_overwrite<char[]>(capacity);
  end_ = std::ranges::copy(view(), larger.get()).out;
  limit_ = larger.get() + capacity;
  storage_ = std::move(larger);
}

}  // namespace weft
