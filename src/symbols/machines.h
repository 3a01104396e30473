// What each machine's calling convention says about registers, by DWARF's numbers.
#pragma once

#include <cstdint>

#include "symbols/elf_file.h"

namespace weft::symbols {

struct Convention {
  unsigned stack_pointer = 0;
  unsigned frame_pointer = 0;
  /// A bit for each register that a function must give back as it got it.
  uint32_t preserved = 0;
};

/// Where a call leaves its return address on aarch64.
constexpr unsigned kLinkRegister = 30;

constexpr Convention convention_of(Machine machine) {
  if (machine == Machine::kAarch64) return {31, 29, 0x3ff8'0000};  // x19 to x29
  return {7, 6, 0xf048};                                           // rbx, rbp, r12 to r15
}

}  // namespace weft::symbols
