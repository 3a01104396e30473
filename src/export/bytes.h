#pragma once

#include <fmt/core.h>

#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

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
    if (count > storage_.size() - size_) [[unlikely]] {
      grow(count);
    }
    size_ += count;
    return data() + size_ - count;
  }
  void push_back(char character) { put(character); }
  void shorten_to(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  char* data() { return storage_.data(); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {storage_.data(), size_}; }

 private:
  static constexpr size_t kLongestNumber = 32;

  [[gnu::always_inline]] void put(std::string_view text) {
    text.copy(extend(text.size()), text.size());
  }
  [[gnu::always_inline]] void put(char character) { *extend(1) = character; }
  void put(std::integral auto value) {
    char* const first = extend(kLongestNumber);
    shorten_to(std::to_chars(first, first + kLongestNumber, value).ptr - data());
  }
  template <Duration unit>
  void put(InUnit<unit> time) {
    if (time.ns < 0) put('-');
    put(std::abs(time.ns / unit));
    // The point replaces the 1 that keeps the fraction's leading zeros.
    const size_t point = size_;
    put(unit + std::abs(time.ns % unit));
    storage_[point] = '.';
  }
  void put(double value);
  void put(Real real);
  void grow(size_t count);

  std::string storage_;
  size_t size_ = 0;
};

}  // namespace weft
