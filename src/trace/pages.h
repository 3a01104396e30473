#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

namespace weft {

/// Whether all are zero, as in a column that was never written.
template <typename Cell>
bool is_unused(std::span<Cell> cells) {
  const std::span bytes = std::as_bytes(cells);
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

/// Zeroed memory straight from the kernel. Once large, it grows without being copied, and a page
/// that is never written costs nothing.
class Pages {
 public:
  Pages() = default;
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages();

  void* data() const { return data_; }
  /// Throws std::bad_alloc.
  void grow_to(size_t bytes);
  /// Grows to hold that many.
  template <typename Element>
  std::span<Element> array_of(size_t count) {
    grow_to(count * sizeof(Element));
    return {static_cast<Element*>(data_), count};
  }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace weft
