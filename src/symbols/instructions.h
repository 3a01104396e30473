// The few machine instructions that we must recognise.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "symbols/elf_image.h"

namespace weft::symbols {

/// An entry of a procedure linkage table, which jumps to the address that is stored at `slot`.
struct Stub {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t slot = 0;
};

std::vector<Stub> find_stubs(Machine machine, uint64_t address, std::span<const std::byte> code);

/// Whether a call ends just before `address`, so that a function may return there.
bool follows_call(const ElfImage& image, uint64_t address);

/// On x86-64: where that call leads, if it names its target.
std::optional<uint64_t> target_of_call_before(const ElfImage& image, uint64_t address);

/// On x86-64: the bytes that the first instructions of a function subtract from the stack pointer,
/// apart from its pushes. It may be wrong, since it matches bytes without decoding them.
uint64_t likely_bytes_of_locals(const ElfImage& image, const Function& function);

/// On aarch64: whether the code there returns from a signal. It has no unwinding tables.
bool returns_from_signal(const ElfImage& image, uint64_t address);

}  // namespace weft::symbols
