#pragma once

#include <optional>
#include <string>

#include "device/memory.h"

namespace weft::device {

/// The region of a live device: in a file, a PCI resource, a UIO device or /dev/mem. If the device
/// goes away, reads give zeros and writes do nothing.
class MappedMemory final : public Memory {
 public:
  enum Access : uint8_t { kLook, kControl };

  /// Without an offset, an ordinary file is searched. Only one at a time can have control. Throws
  /// unless a region is there.
  MappedMemory(const std::string& path, std::optional<uint64_t> offset,
               std::optional<uint64_t> size, Access access);
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() override;

  /// Its path now leads to another file, as after a restart of an emulator or a driver.
  bool is_replaced() const;
  /// False if no region is there yet, and it stays as it was.
  bool reopen();

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> bytes) const override;
  /// No later write comes before this one.
  void write(uint64_t offset, std::span<const std::byte> bytes) const;

  template <typename T>
  void store(uint64_t offset, const T& value) const {
    write(offset, std::as_bytes(std::span(&value, 1)));
  }

 private:
  void map(uint64_t offset, uint64_t size, Access access);

  File file_;
  std::optional<uint64_t> given_offset_;
  std::optional<uint64_t> given_size_;
  Access access_;
  std::span<std::byte> mapping_;
  std::byte* region_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace weft::device
