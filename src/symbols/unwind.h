// Finds a thread's callers from its registers and a copy of its stack, without frame pointers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "symbols/address_space.h"

namespace weft::symbols {

/// Of a thread in user space.
struct Registers {
  /// For perf_event_attr::sample_regs_user on this machine; 0 if we do not know its registers.
  static uint64_t perf_mask();
  /// From PERF_SAMPLE_REGS_USER: the ABI word, which must not be 0, and the values after it.
  static Registers from_perf(uint64_t abi, std::span<const uint64_t> values);
  /// As /proc/TID/syscall gives them. The others are unknown until a frame restores them.
  static Registers from_pc_and_sp(uint64_t pc, uint64_t sp);

  void set(unsigned number, uint64_t value) {
    values[number] = value;
    known |= uint32_t{1} << number;
  }
  bool has(unsigned number) const { return number < values.size() && (known >> number & 1) != 0; }

  Machine machine = Machine::kOther;
  uint64_t pc = 0;
  /// By DWARF's numbers for the machine.
  std::array<uint64_t, 32> values{};
  uint32_t known = 0;
};

struct CallStack {
  /// Innermost first. A caller's address lies within its call instruction, so it has the right
  /// function and line as it is.
  std::vector<CodeAddress> frames;
  /// Whether the last frame is the thread's first function. If not, callers are missing.
  bool complete = false;
  /// Set this to get `registers`: for each frame, those that are known while it runs.
  bool keeps_registers = false;
  std::vector<Registers> registers;
};

/// `stack` is the thread's memory from its stack pointer up. It stops where it would have to
/// guess. `result` is overwritten; pass the same one again to save allocations.
void unwind(AddressSpace& space, const Registers& registers, std::span<const std::byte> stack,
            CallStack& result);

}  // namespace weft::symbols
