// The code of one function in a file, and how sure we are of it. A breakpoint anywhere but at the
// start of an instruction would corrupt the program.
#pragma once

#include <optional>
#include <vector>

#include "capture/probes/instructions.h"
#include "symbols/elf_file.h"

namespace weft::probes {

/// A function, or a part of one that the compiler has moved elsewhere.
struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool holds(uint64_t address) const { return address >= begin && address < end; }
};

/// By the symbols, or in a stripped file by the tables for unwinding.
std::optional<Extent> extent_around(symbols::ElfFile& file, uint64_t address);

struct FunctionCode {
  /// Only those that are surely instructions, by address.
  std::vector<Instruction> instructions;
  /// Otherwise it may run code that is not among them.
  bool is_whole = false;

  /// Null if none begins there.
  const Instruction* at(uint64_t address) const;
};

FunctionCode read_code(symbols::ElfFile& file, Extent extent);

/// `decoded` is what decoding all of `extent` gave. `has_tables` is whether it can be unwound, as
/// compiled code can.
FunctionCode keep_sure_code(std::vector<Instruction> decoded, Extent extent, bool has_tables);

}  // namespace weft::probes
