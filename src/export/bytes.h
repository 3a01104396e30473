#pragma once

#include <fmt/core.h>

#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "base/units.h"

namespace weft {

/// A duration in a larger unit, to the nanosecond: `InUnit<kMicrosecond>{1050}` is "1.050".
template <Duration unit>
struct InUnit {
  Duration ns;
};

/// A double that never reads like an integer: "2.0".
struct Real {
  double value;
};

/// A part of an output file, in memory. Adding to it is several times as fast as formatting into a
/// std::string, which matters for gigabytes.
class Bytes {
 public:
  Bytes() = default;
  Bytes(Bytes&& other) noexcept { *this = std::move(other); }
  Bytes& operator=(Bytes&& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
    return *this;
  }

  /// Text, characters and numbers. A double gets the fewest digits that read back exactly.
  template <typename... Parts>
  [[gnu::always_inline]] void add(const Parts&... parts) {
    (put(parts), ...);
  }
  /// For what is written seldom.
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    put(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Adds `count` bytes, for the caller to fill.
  [[gnu::always_inline]] char* extend(size_t count) {
    if (count > static_cast<size_t>(limit_ - end_)) [[unlikely]] {
      grow(count);
    }
    return std::exchange(end_, end_ + count);
  }
  /// protozero needs this name.
  void push_back(char character) { put(character); }
  /// Removes what is from there on.
  void end_at(char* end) { end_ = end; }
  void clear() { end_ = data(); }

  char* data() { return storage_.get(); }
  size_t size() const { return end_ - storage_.get(); }
  bool empty() const { return size() == 0; }
  std::string_view view() const { return {storage_.get(), size()}; }

 private:
  static constexpr size_t kLongestNumber = 32;

  [[gnu::always_inline]] void put(std::string_view text) {
    text.copy(extend(text.size()), text.size());
  }
  [[gnu::always_inline]] void put(char character) { *extend(1) = character; }
  void put(std::integral auto value) {
    char* const first = extend(kLongestNumber);
    end_ = std::to_chars(first, end_, value).ptr;
  }
  template <Duration unit>
  void put(InUnit<unit> time) {
    if (time.ns < 0) put('-');
    put(std::abs(time.ns / unit));
    // The point replaces the 1 that keeps the fraction's leading zeros.
    const size_t point = size();
    put(unit + std::abs(time.ns % unit));
    storage_[point] = '.';
  }
  void put(double value);
  void put(Real real);
  void grow(size_t count);

  std::unique_ptr<char[]> storage_;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace weft
