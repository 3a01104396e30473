// The ways to step from a frame to its caller. Each changes `frame.registers` to the caller's, or
// returns false.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "symbols/frame_rules.h"
#include "symbols/machines.h"
#include "symbols/unwind.h"

namespace weft::symbols {

struct StackCopy {
  uint64_t begin = 0;
  std::span<const std::byte> bytes;

  std::optional<uint64_t> word_at(uint64_t address) const {
    uint64_t word = 0;
    if (bytes.size() < sizeof word || address - begin > bytes.size() - sizeof word)
      return std::nullopt;
    std::memcpy(&word, bytes.data() + (address - begin), sizeof word);
    return word;
  }
};

struct Frame {
  Registers registers;
  CodeAddress code;
  /// Null if the code is in no file that we have.
  FrameRules* rules = nullptr;
  FrameRule rule;
  /// It may be at any instruction, and not only at a call.
  bool interrupted = true;
  /// The function that it called was left by its frame pointer.
  bool found_by_frame_pointer = false;
};

/// Sets the code and the rule of `frame` from its program counter. False unless it can be there: in
/// code, and after a call unless it was interrupted.
bool place_frame(AddressSpace& space, Frame& frame);

bool step_by_rule(Frame& frame, const StackCopy& stack);

/// For code that has no rule.
bool step_by_frame_pointer(AddressSpace& space, Frame& frame, const StackCopy& stack);

/// On x86-64, works out a frame pointer that the rule needs and that no callee has saved.
void recover_frame_pointer(AddressSpace& space, Frame& frame, const StackCopy& stack);

/// The value of a DWARF expression. If `is_location`, the value that is stored where it says.
std::optional<uint64_t> evaluate(const Expression& expression, bool is_location,
                                 const Registers& registers, std::optional<uint64_t> base,
                                 const StackCopy& stack);

}  // namespace weft::symbols
