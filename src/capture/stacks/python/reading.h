#pragma once

#include <cstdint>
#include <vector>

#include "base/units.h"
#include "symbols/elf_file.h"

namespace weft::stacks::python {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= begin && address < end; }
};

struct Frame {
  symbols::Location location;
  /// An address in the native frame of the evaluation loop that runs it. Since 3.11, one loop may
  /// run many frames.
  uint64_t loop = 0;
  /// The address of its code object.
  uint64_t code = 0;
  Range bytecode;
};

/// A thread's Python stack.
struct Reading {
  /// The frames were read between these two times.
  Timestamp begin;
  Timestamp end;
  /// Innermost first; never empty.
  std::vector<Frame> frames;
  /// The thread was in a wait just afterwards.
  bool is_waiting = false;
};

}  // namespace weft::stacks::python
