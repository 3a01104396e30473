// A frame pointer points at a record of two words: the caller's frame pointer and the return
// address. But code without tables need not keep one. The register may then hold anything, such as
// the frame pointer of a function further out, and following it would leave out callers.
#include <algorithm>
#include <string>

#include "symbols/instructions.h"
#include "symbols/steps.h"

namespace weft::symbols {
namespace {

/// The frame that a function would return to at `address`, if one could.
std::optional<Frame> caller_at(AddressSpace& space, Machine machine, uint64_t address) {
  Frame caller{.registers = {.machine = machine, .pc = address}, .interrupted = false};
  return place_frame(space, caller) ? std::optional(caller) : std::nullopt;
}

const Function* function_of(const Frame& frame) {
  return frame.rules != nullptr ? frame.code.binary->elf->function_at(frame.code.address) : nullptr;
}

/// On x86-64: whether `caller` stands at a call that names the function of `frame`, or its stub.
bool calls_by_name(const Frame& caller, const Frame& frame) {
  const Function* function = function_of(frame);
  if (function == nullptr || caller.rules == nullptr) return false;
  ElfFile& file = *caller.code.binary->elf;
  const auto target = target_of_call_before(file.image(), caller.code.address + 1);
  const Function* called = target ? file.function_at(*target) : nullptr;
  return called != nullptr &&
         (called == function || called->symbol == std::string(function->symbol) + "@plt");
}

/// On aarch64 the link register points into the caller, until the function itself makes a call.
bool is_in_another_function(const Frame& frame, const Frame& linked) {
  return linked.code.binary != frame.code.binary || linked.rule.kind != FrameRule::kNone ||
         function_of(linked) != function_of(frame);
}

/// The step from a function that was interrupted while it had no record of its own.
bool step_without_record(AddressSpace& space, Frame& frame, const StackCopy& stack) {
  Registers& registers = frame.registers;
  const Convention convention = convention_of(registers.machine);
  if (registers.machine == Machine::kX86_64) {
    const uint64_t top = registers.values[convention.stack_pointer];
    const auto caller = caller_at(space, registers.machine, stack.word_at(top).value_or(0));
    if (!caller || !calls_by_name(*caller, frame)) return false;
    registers.pc = caller->registers.pc;
    registers.known &= convention.preserved;
    registers.set(convention.stack_pointer, top + 8);
    return true;
  }
  const auto caller = caller_at(space, registers.machine, registers.values[kLinkRegister]);
  if (!caller || !is_in_another_function(frame, *caller)) return false;
  const auto recorded = stack.word_at(registers.values[convention.frame_pointer] + 8);
  const auto by_record = caller_at(space, registers.machine, recorded.value_or(0));
  if (by_record && by_record->code == caller->code) return false;
  registers.pc = caller->registers.pc;
  registers.known &= uint32_t{1} << convention.frame_pointer;
  return true;
}

/// Whether the record may be that of a function further out. The return address of this one would
/// then lie below it. Words that earlier calls left there look the same, so it looks no further
/// than it must: code that is called by other code without tables keeps frame pointers as a rule.
bool may_skip_callers(AddressSpace& space, const Frame& frame, const Frame& caller,
                      const StackCopy& stack) {
  const Registers& registers = frame.registers;
  const Convention convention = convention_of(registers.machine);
  if (frame.found_by_frame_pointer || !registers.has(convention.stack_pointer)) return false;
  const uint64_t top = registers.values[convention.stack_pointer];
  uint64_t end = registers.values[convention.frame_pointer];
  if (caller.rule.kind == FrameRule::kNone) end = std::min(end, frame.interrupted ? top + 16 : top);
  for (uint64_t address = top; address < end; address += 8) {
    const auto word = stack.word_at(address);
    if (!word) return true;
    const auto other = caller_at(space, registers.machine, *word);
    if (other && other->rules != nullptr) return true;
  }
  return false;
}

/// Its code most likely has tables, and keeps no frame pointer. Not so in a memfd, where
/// just-in-time compilers put theirs.
bool is_in_missing_file(const CodeAddress& code) {
  return code.binary != nullptr && !code.binary->elf && !code.binary->path.starts_with("/memfd:");
}

}  // namespace

void recover_frame_pointer(AddressSpace& space, Frame& frame, const StackCopy& stack) {
  constexpr Convention kConvention = convention_of(Machine::kX86_64);
  Registers& registers = frame.registers;
  if (registers.machine != Machine::kX86_64 || frame.rule.kind != FrameRule::kCompact ||
      frame.rule.base_register != kConvention.frame_pointer)
    return;
  const Function* function = function_of(frame);
  if (function == nullptr) return;
  // Most frames have one size: what the function pushes, and its locals. Clang makes room for one
  // word by a further push. Only a return address from a call of this function proves the sum.
  const uint64_t pushed = uint64_t{8} * std::ranges::max(frame.rule.slots);
  for (const uint64_t locals : {likely_bytes_of_locals(frame.code.binary->elf->image(), *function),
                                uint64_t{0}, uint64_t{8}}) {
    const uint64_t base = registers.values[kConvention.stack_pointer] + locals + pushed;
    const auto caller = caller_at(space, registers.machine, stack.word_at(base - 8).value_or(0));
    if (caller && calls_by_name(*caller, frame))
      return registers.set(kConvention.frame_pointer, base - 16);
  }
}

bool step_by_frame_pointer(AddressSpace& space, Frame& frame, const StackCopy& stack) {
  if (is_in_missing_file(frame.code)) return false;
  Registers& registers = frame.registers;
  if (frame.interrupted) {
    if (registers.machine == Machine::kAarch64 && !registers.has(kLinkRegister)) return false;
    if (step_without_record(space, frame, stack)) return true;
  }
  const Convention convention = convention_of(registers.machine);
  const uint64_t record = registers.values[convention.frame_pointer];
  if (!registers.has(convention.frame_pointer) || record % 8 != 0) return false;
  // If the stack pointer is unknown, its value is still a lower bound.
  if (record < registers.values[convention.stack_pointer]) return false;
  const auto outer_record = stack.word_at(record);
  const auto caller = caller_at(space, registers.machine, stack.word_at(record + 8).value_or(0));
  if (!outer_record || !caller || may_skip_callers(space, frame, *caller, stack)) return false;

  registers.pc = caller->registers.pc;
  registers.set(convention.stack_pointer, record + 16);
  // On aarch64 the record may be anywhere in its frame.
  registers.known =
      registers.machine == Machine::kX86_64 ? uint32_t{1} << convention.stack_pointer : 0;
  registers.set(convention.frame_pointer, *outer_record);
  return true;
}

}  // namespace weft::symbols
