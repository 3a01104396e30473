#include "import/common/input.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/saved_text.h"
#include "base/units.h"

namespace weft {
namespace {

/// Small enough to be still in the cache when it is parsed.
constexpr size_t kBlockBytes = 256 * kKiB;

std::unique_ptr<Decompressor> decompressor_for(const File& file) {
  std::array<char, 4> bytes{};
  file.read_at(0, std::as_writable_bytes(std::span(bytes)));
  const std::string_view magic(bytes.data(), bytes.size());
  if (magic.starts_with("\x1f\x8b\x08")) return Decompressor::make(Decompressor::Codec::kDeflate);
  // The second is a frame to be skipped, with which pzstd begins.
  if (magic == "\x28\xb5\x2f\xfd" || magic == "\x50\x2a\x4d\x18") {
    return Decompressor::make(Decompressor::Codec::kZstd);
  }
  return nullptr;
}

}  // namespace

Input::Input(const std::string& path)
    : file_(File::open(path, O_RDONLY | O_NONBLOCK)),
      progress_("reading " + path, file_.size()),
      decompressor_(decompressor_for(file_)) {}

void Input::decode_text() {
  if (peek(3).starts_with("\xef\xbb\xbf")) return skip(3);
  if (!has_utf16_mark(peek(2))) return;
  const std::string text = decode_saved_text(peek(SIZE_MAX), name());
  buffer_.assign(text.begin(), text.end());
  buffer_.resize(text.size() + kPadding);
  end_ = text.size();
}

void Input::put_back(std::string_view bytes) {
  if (bytes.size() > next_) {
    const std::string_view gone = bytes.substr(0, bytes.size() - next_);
    buffer_.resize(end_ + kPadding);
    buffer_.insert(buffer_.begin(), gone.begin(), gone.end());
    dropped_ -= gone.size();
    next_ += gone.size();
    end_ += gone.size();
  }
  next_ -= bytes.size();
}

void Input::read_more(size_t wanted) {
  if (has_ended_) return;
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  dropped_ += next_;
  end_ -= std::exchange(next_, 0);
  while (end_ < wanted && !has_ended_) {
    // What is read beyond the wish must be moved at the next call.
    const size_t bytes =
        std::clamp(std::max(wanted - end_, wanted / 4), kBlockBytes / 4, kBlockBytes);
    buffer_.resize(std::max(buffer_.size(), end_ + bytes + kPadding));
    const std::span room = std::span(buffer_).subspan(end_, bytes);
    const size_t count = decompressor_ ? read_compressed(room) : read_plain(room);
    has_ended_ = count == 0;
    end_ += count;
    progress_.update(file_offset_);
  }
}

size_t Input::read_plain(std::span<char> room) {
  const size_t count = file_.read_at(file_offset_, std::as_writable_bytes(room));
  file_offset_ += count;
  return count;
}

size_t Input::read_compressed(std::span<char> room) {
  for (bool has_more = true; has_more && !decompressor_->is_damaged();) {
    if (packed_.empty()) {
      packed_buffer_.resize(kBlockBytes);
      packed_ = {packed_buffer_.data(), read_plain(packed_buffer_)};
      has_more = !packed_.empty();
    }
    if (const size_t count = decompressor_->expand(packed_, room); count != 0) {
      check_expansion(name(), file_offset_ - packed_.size(), end_offset() + count);
      return count;
    }
  }
  broke_off_ = !decompressor_->is_complete();
  return 0;
}

}  // namespace weft
