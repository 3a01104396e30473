#include <bit>

#include "symbols/steps.h"

namespace weft::symbols {
namespace {

std::optional<uint64_t> link_register_of(const Registers& registers) {
  if (registers.machine != Machine::kAarch64 || !registers.has(kLinkRegister)) return std::nullopt;
  return registers.values[kLinkRegister];
}

std::optional<uint64_t> base_of(const FrameRule& rule, const Registers& registers) {
  if (registers.has(rule.base_register))
    return registers.values[rule.base_register] + static_cast<uint64_t>(int64_t{rule.base_offset});
  // On aarch64 a step by frame pointer loses the stack pointer. But the frame pointer points at
  // the place where this function saved the one before, and the rule says where that is.
  const unsigned pointer = convention_of(registers.machine).frame_pointer;
  if (registers.machine != Machine::kAarch64 || !registers.has(pointer) ||
      (rule.saved >> pointer & 1) == 0)
    return std::nullopt;
  const auto last = static_cast<size_t>(std::popcount(rule.saved) - 1);
  return registers.values[pointer] + uint64_t{8} * rule.slots[last];
}

bool step_by_compact_rule(Frame& frame, const StackCopy& stack) {
  const FrameRule& rule = frame.rule;
  Registers& registers = frame.registers;
  const Convention convention = convention_of(registers.machine);
  const auto base = base_of(rule, registers);
  if (!base) return false;
  const auto return_address = rule.return_slot != 0
                                  ? stack.word_at(*base - uint64_t{8} * rule.return_slot)
                                  : link_register_of(registers);
  if (!return_address) return false;

  registers.known &= convention.preserved;
  size_t index = 0;
  for (uint32_t left = rule.saved; left != 0; left &= left - 1) {
    const auto number = static_cast<unsigned>(std::countr_zero(left));
    const uint64_t address = *base - uint64_t{8} * rule.slots[index++];
    // Compilers do not note each `pop`: a slot below the stack is back in its register.
    if (address < stack.begin) continue;
    if (const auto value = stack.word_at(address)) {
      registers.set(number, *value);
    } else {
      registers.known &= ~(uint32_t{1} << number);
    }
  }
  registers.set(convention.stack_pointer, *base);
  registers.pc = *return_address;
  return true;
}

bool step_by_general_rule(Frame& frame, const StackCopy& stack) {
  const GeneralRule& rule = frame.rules->general(frame.rule);
  const Registers callee = frame.registers;
  const Convention convention = convention_of(callee.machine);
  const auto base = evaluate(rule.base, false, callee, std::nullopt, stack);
  if (!base) return false;
  const auto return_address = rule.return_address.empty()
                                  ? link_register_of(callee)
                                  : evaluate(rule.return_address, true, callee, base, stack);
  if (!return_address) return false;

  Registers& caller = frame.registers;
  caller.known &= convention.preserved;
  caller.set(convention.stack_pointer, *base);
  for (unsigned number = 0; number < rule.registers.size(); ++number) {
    if (rule.registers[number].empty()) continue;
    caller.known &= ~(uint32_t{1} << number);
    if (const auto value = evaluate(rule.registers[number], true, callee, base, stack))
      caller.set(number, *value);
  }
  if (!frame.rule.is_signal_frame && callee.machine == Machine::kAarch64)
    caller.known &= ~(uint32_t{1} << kLinkRegister);
  caller.pc = *return_address;
  return true;
}

/// The kernel's rt_sigframe has x0 to x30, sp and pc in a row.
bool step_over_aarch64_signal(Registers& registers, const StackCopy& stack) {
  constexpr uint64_t kOffsetOfX0 = 312;
  const unsigned stack_pointer = convention_of(Machine::kAarch64).stack_pointer;
  if (!registers.has(stack_pointer)) return false;
  const uint64_t first = registers.values[stack_pointer] + kOffsetOfX0;
  for (unsigned number = 0; number <= stack_pointer + 1; ++number) {
    const auto value = stack.word_at(first + uint64_t{8} * number);
    if (!value) return false;
    if (number <= stack_pointer) registers.set(number, *value);
    registers.pc = *value;
  }
  return true;
}

}  // namespace

bool step_by_rule(Frame& frame, const StackCopy& stack) {
  if (frame.rule.kind == FrameRule::kCompact) return step_by_compact_rule(frame, stack);
  if (frame.rule.kind == FrameRule::kGeneral) return step_by_general_rule(frame, stack);
  return step_over_aarch64_signal(frame.registers, stack);
}

}  // namespace weft::symbols
