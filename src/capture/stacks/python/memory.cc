#include "capture/stacks/python/memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

namespace weft::stacks::python {
namespace {

constexpr size_t kMostBlocks = 8192;

iovec remote(uint64_t address, size_t size) {
  return {reinterpret_cast<void*>(static_cast<uintptr_t>(address)), size};
}

}  // namespace

Memory::Memory(uint32_t tid, Blocks& blocks) : tid_(tid), needed_(blocks) {
  const std::span<const uint64_t> last = blocks.addresses;
  if (!last.empty()) copy(last.first(std::min<size_t>(last.size(), IOV_MAX)));
  blocks.addresses.clear();
}

/// It stops at the first that is missing.
void Memory::copy(std::span<const uint64_t> blocks) {
  std::vector<iovec> from;
  from.reserve(blocks.size());
  for (const uint64_t block : blocks) from.push_back(remote(block, needed_.bytes));
  const size_t start = bytes_.size();
  bytes_.resize(start + blocks.size() * needed_.bytes);
  const iovec to{bytes_.data() + start, blocks.size() * needed_.bytes};
  const ssize_t size =
      process_vm_readv(static_cast<pid_t>(tid_), &to, 1, from.data(), from.size(), 0);
  const size_t count = static_cast<size_t>(std::max<ssize_t>(size, 0)) / needed_.bytes;
  for (size_t index = 0; index < count; ++index)
    copies_[blocks[index]] = {start + index * needed_.bytes, false};
}

const std::byte* Memory::find(uint64_t block) {
  if (!copies_.contains(block) && copies_.size() < kMostBlocks) copy({&block, 1});
  const auto known = copies_.find(block);
  if (known == copies_.end()) return nullptr;
  if (!std::exchange(known.value().is_needed, true)) needed_.addresses.push_back(block);
  return bytes_.data() + known->second.offset;
}

void Memory::read(uint64_t address, std::span<std::byte> bytes) {
  while (!bytes.empty() && !failed_) {
    const auto offset = static_cast<size_t>(address % needed_.bytes);
    const std::byte* block = find(address - offset);
    if (block == nullptr) return fail();
    const size_t size = std::min(bytes.size(), needed_.bytes - offset);
    std::memcpy(bytes.data(), block + offset, size);
    bytes = bytes.subspan(size);
    address += size;
  }
}

bool may_read(uint32_t tid, uint64_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from = remote(address, 1);
  return process_vm_readv(static_cast<pid_t>(tid), &to, 1, &from, 1, 0) == 1 ||
         (errno != EPERM && errno != ENOSYS);
}

}  // namespace weft::stacks::python
