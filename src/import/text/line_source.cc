#include "import/text/line_source.h"

#include <algorithm>

#include "base/saved_text.h"
#include "base/units.h"

namespace weft::text {
namespace {

constexpr size_t kBlockBytes = 256 * kKiB;
constexpr size_t kMaxLineBytes = 16 * kMiB;

}  // namespace

LineSource::LineSource(const File& file) : file_(file) {
  read_more(kBlockBytes);
  if (has_utf16_mark(buffer_)) read_more(file.size());
  buffer_ = decode_saved_text(buffer_, file.name());
}

bool LineSource::read_more(size_t bytes) {
  buffer_.erase(0, std::exchange(position_, 0));
  const size_t kept = buffer_.size();
  buffer_.resize(kept + bytes);
  const size_t count =
      file_.read_at(offset_, std::as_writable_bytes(std::span(buffer_).subspan(kept)));
  buffer_.resize(kept + count);
  offset_ += count;
  return count != 0;
}

std::optional<std::string_view> LineSource::next() {
  const auto rest = [&] { return std::string_view(buffer_).substr(position_); };
  size_t length = 0;
  do {
    const std::string_view unseen = rest().substr(length);
    length += static_cast<size_t>(
        std::ranges::find_if(unseen, [](char c) { return c == '\n' || c == '\r'; }) -
        unseen.begin());
    // One byte more than the line's end tells "\r\n" from "\r".
  } while (length + 1 >= rest().size() && length < kMaxLineBytes && read_more(kBlockBytes));
  if (rest().empty()) return std::nullopt;

  const std::string_view line = rest().substr(0, length);
  position_ += length;
  if (rest().starts_with('\r')) ++position_;
  if (rest().starts_with('\n')) ++position_;
  ++number_;
  return line;
}

}  // namespace weft::text
