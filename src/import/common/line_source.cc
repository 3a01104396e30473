#include "import/common/line_source.h"

#include <algorithm>
#include <utility>

#include "import/common/limits.h"

namespace weft {

std::optional<std::string_view> LineSource::next() {
  std::string_view rest;
  size_t length = 0;
  for (size_t seen = 0; length + 1 >= rest.size() && length < limits::kStringBytes;) {
    // One byte more than the line's end tells "\r\n" from "\r".
    rest = input_.peek(length + 2);
    if (std::exchange(seen, rest.size()) == rest.size()) break;
    const std::string_view unseen = rest.substr(length);
    length += static_cast<size_t>(
        std::ranges::find_if(unseen, [](char c) { return c == '\n' || c == '\r'; }) -
        unseen.begin());
  }
  if (rest.empty()) return std::nullopt;

  size_t taken = length;
  if (rest.substr(taken).starts_with('\r')) ++taken;
  if (rest.substr(taken).starts_with('\n')) ++taken;
  input_.skip(taken);
  was_ended_ = taken != length;
  ++number_;
  return rest.substr(0, length);
}

}  // namespace weft
