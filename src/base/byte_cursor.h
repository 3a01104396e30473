#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace weft {

/// Reads untrusted bytes. Past the end, every read gives zeros and `failed` stays true, so a parser
/// can read a whole structure and then check once.
class ByteCursor {
 public:
  explicit ByteCursor(std::span<const std::byte> bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool failed() const { return failed_; }
  bool at_end() const { return next_ == end_; }
  std::span<const std::byte> rest() const { return {next_, end_}; }

  template <typename T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    if (const std::byte* bytes = advance(sizeof value)) {
      std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
    }
    return value;
  }

  /// The next `size` bytes, to be read by themselves.
  ByteCursor take(size_t size) {
    const std::byte* bytes = advance(size);
    return bytes != nullptr ? ByteCursor({bytes, size}) : ByteCursor({});
  }

  /// NUL-terminated text, padded to a multiple of `alignment`.
  std::string_view text(size_t alignment) {
    const auto* text = reinterpret_cast<const char*>(next_);
    const size_t length = at_end() ? 0 : strnlen(text, rest().size());
    return advance((length / alignment + 1) * alignment) != nullptr ? std::string_view(text, length)
                                                                    : "";
  }

 private:
  const std::byte* advance(size_t size) {
    if (size > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      failed_ = true;
      next_ = end_;
      return nullptr;
    }
    next_ += size;
    return next_ - size;
  }

  const std::byte* next_;
  const std::byte* end_;
  bool failed_ = false;
};

}  // namespace weft
