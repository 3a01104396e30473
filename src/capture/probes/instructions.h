// Machine code, as far as it matters for placing probes: where instructions begin and lead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "symbols/elf_file.h"

namespace weft::probes {

struct Instruction {
  enum Kind : uint8_t {
    kPlain,
    kLandingPad,  // endbr64, which does nothing
    kCall,
    kReturn,
    kJump,
    kBranch,  // a jump that may not be taken
    kTableJump,
    kPointerJump,
    kTrap,
  };

  uint64_t address = 0;
  /// Where a direct call or jump goes, or the address that a plain instruction computes. Else 0.
  uint64_t target = 0;
  uint8_t size = 0;
  Kind kind = kPlain;
  /// False if a kernel may refuse a probe here, or run the instruction wrongly under one.
  bool is_probeable = true;

  uint64_t end() const { return address + size; }
};

/// Decodes `code`, which lies at `address`, up to the first bytes that are not understood.
std::vector<Instruction> decode(symbols::Machine machine, std::span<const std::byte> code,
                                uint64_t address);

/// A direct call or jump, if `code` begins like one; else a plain instruction of no size. This is
/// quick, but the bytes may be no instruction at all.
Instruction apparent_transfer(symbols::Machine machine, std::span<const std::byte> code,
                              uint64_t address);

}  // namespace weft::probes
