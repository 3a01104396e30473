#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/file.h"

namespace weft::device {

/// A device's region, from its first byte. What is out of reach reads as zeros.
class Memory {
 public:
  virtual ~Memory() = default;

  virtual uint64_t size() const = 0;
  /// Offset and size are multiples of 4. No later read comes before this one.
  virtual void read(uint64_t offset, std::span<std::byte> bytes) const = 0;

  template <typename T>
  T load(uint64_t offset) const {
    T value{};
    read(offset, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
};

/// A copy that lies somewhere in a file.
class DumpedMemory final : public Memory {
 public:
  DumpedMemory(const File& file, uint64_t offset) : file_(file), offset_(offset) {}

  uint64_t size() const override { return file_.size() - std::min(offset_, file_.size()); }
  void read(uint64_t offset, std::span<std::byte> bytes) const override {
    std::ranges::fill(bytes.subspan(file_.read_at(offset_ + offset, bytes)), std::byte{0});
  }

 private:
  const File& file_;
  uint64_t offset_;
};

}  // namespace weft::device
