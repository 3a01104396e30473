#include "symbols/unwind.h"

#include <linux/perf_event.h>

#include <bit>

#include "symbols/steps.h"

namespace weft::symbols {
namespace {

// perf gives the registers in the order of their bits in the mask.
#if defined(__x86_64__)
constexpr Machine kOwnMachine = Machine::kX86_64;
constexpr uint64_t kPerfMask = 0xff01ff;  // ax, bx, cx, dx, si, di, bp, sp, ip; r8 to r15
constexpr size_t kPerfIndexOfPc = 8;
#elif defined(__aarch64__)
constexpr Machine kOwnMachine = Machine::kAarch64;
constexpr uint64_t kPerfMask = 0x1'ffff'ffff;  // x0 to x30, sp, pc
constexpr size_t kPerfIndexOfPc = 32;
#elif defined(__arm__)
constexpr Machine kOwnMachine = Machine::kOther;
constexpr uint64_t kPerfMask = 0x8000;  // pc
constexpr size_t kPerfIndexOfPc = 0;
#else
constexpr Machine kOwnMachine = Machine::kOther;
constexpr uint64_t kPerfMask = 0;
constexpr size_t kPerfIndexOfPc = 0;
#endif

unsigned dwarf_number_of(size_t perf_index) {
  constexpr std::array<uint8_t, 17> kOnX86 = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                              8, 9, 10, 11, 12, 13, 14, 15};
  return kOwnMachine == Machine::kX86_64 ? kOnX86[perf_index] : static_cast<unsigned>(perf_index);
}

/// Pointer authentication signs a return address in the bits that no mapping needs.
uint64_t without_signature(uint64_t address, const AddressSpace& space) {
  return address & (~uint64_t{0} >> std::countl_zero(space.end() | 1));
}

/// Callers lie ever higher on the stack. Only a function that was interrupted may have no frame.
bool has_risen(const Frame& frame, uint64_t before) {
  const uint64_t now = frame.registers.values[convention_of(frame.registers.machine).stack_pointer];
  return now > before || (now == before && frame.interrupted);
}

}  // namespace

uint64_t Registers::perf_mask() { return kPerfMask; }

Registers Registers::from_perf(uint64_t abi, std::span<const uint64_t> values) {
  Registers registers;
  const bool is_wide = abi == PERF_SAMPLE_REGS_ABI_64;
  // A 32-bit recorder asks a 64-bit program for the wrong register.
  if (std::ssize(values) != std::popcount(kPerfMask) || values.empty() ||
      (is_wide && kOwnMachine == Machine::kOther))
    return registers;
  registers.pc = values[kPerfIndexOfPc];
  if (!is_wide) return registers;
  registers.machine = kOwnMachine;
  for (size_t index = 0; index < values.size(); ++index) {
    if (index != kPerfIndexOfPc) registers.set(dwarf_number_of(index), values[index]);
  }
  return registers;
}

Registers Registers::from_pc_and_sp(uint64_t pc, uint64_t sp) {
  Registers registers{.machine = kOwnMachine, .pc = pc};
  registers.set(convention_of(kOwnMachine).stack_pointer, sp);
  return registers;
}

bool place_frame(AddressSpace& space, Frame& frame) {
  Registers& registers = frame.registers;
  if (registers.machine == Machine::kAarch64) registers.pc = without_signature(registers.pc, space);
  // A call may be the last instruction of its function.
  const auto code = space.find(frame.interrupted ? registers.pc : registers.pc - 1);
  if (!code) return false;
  frame.code = *code;
  frame.rules = nullptr;
  frame.rule = {};
  if (code->binary == nullptr || !code->binary->elf) return true;
  frame.rules = &code->binary->elf->frame_rules();
  if (frame.rules->machine() != registers.machine) registers.machine = Machine::kOther;
  if (registers.machine == Machine::kOther) return frame.interrupted;
  frame.rule = frame.rules->at(code->address);
  if (frame.interrupted) return true;
  // Nothing called the code that a signal handler returns to.
  if (frame.rule.is_signal_frame) ++frame.code.address;
  return frame.rule.ends_call || frame.rule.is_signal_frame;
}

void unwind(AddressSpace& space, const Registers& registers, std::span<const std::byte> stack,
            CallStack& result) {
  result.frames.clear();
  result.registers.clear();
  result.complete = false;
  const unsigned stack_pointer = convention_of(registers.machine).stack_pointer;
  const StackCopy copy{registers.values[stack_pointer], stack};
  Frame frame{.registers = registers};
  while (place_frame(space, frame)) {
    result.frames.push_back(frame.code);
    if (result.keeps_registers) result.registers.push_back(frame.registers);
    result.complete = frame.rule.kind == FrameRule::kOutermost;
    if (result.complete || frame.registers.machine == Machine::kOther) return;
    if (!frame.registers.has(frame.rule.base_register)) recover_frame_pointer(space, frame, copy);
    const bool has_rule = frame.rule.kind != FrameRule::kNone;
    const uint64_t before = frame.registers.values[stack_pointer];
    if (!(has_rule ? step_by_rule(frame, copy) : step_by_frame_pointer(space, frame, copy))) return;
    if (!has_risen(frame, before) || result.frames.size() > stack.size() / 8 + 1) return;
    frame.found_by_frame_pointer = !has_rule && frame.registers.values[stack_pointer] > before;
    frame.interrupted = frame.rule.is_signal_frame;
  }
}

}  // namespace weft::symbols
