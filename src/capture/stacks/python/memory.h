#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/hash_map.h"

namespace weft::stacks::python {

/// One look at another process's memory, which may change at any time. After a read that fails,
/// every read gives zeros and `failed` stays true.
///
/// Following pointers would take a system call for each. So a look begins by copying, in one call,
/// the blocks that the last look needed. Nothing that was copied outlives a look.
class Memory {
 public:
  struct Blocks {
    /// It divides a page, so a block is either all there or all missing.
    size_t bytes;
    std::vector<uint64_t> addresses{};
  };

  /// `blocks` are those, and are replaced by the ones that this look needs.
  Memory(uint32_t tid, Blocks& blocks);

  bool failed() const { return failed_; }
  void fail() { failed_ = true; }

  void read(uint64_t address, std::span<std::byte> bytes);

  template <typename T = uint64_t>
  T read(uint64_t address) {
    T value{};
    read(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

 private:
  struct Copy {
    size_t offset;
    bool is_needed;
  };

  void copy(std::span<const uint64_t> blocks);
  const std::byte* find(uint64_t block);

  uint32_t tid_;
  Blocks& needed_;
  HashMap<uint64_t, Copy> copies_;
  std::vector<std::byte> bytes_;
  bool failed_ = false;
};

/// False if only its debugger may read the process's memory, and we are not.
bool may_read(uint32_t tid, uint64_t address);

}  // namespace weft::stacks::python
