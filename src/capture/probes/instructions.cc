#include "capture/probes/instructions.h"

#ifdef __x86_64__
#include <capstone/capstone.h>
#endif

#include <algorithm>
#include <array>

#include "base/byte_cursor.h"

namespace weft::probes {
namespace {

/// The signed field of `bits` bits that starts at bit `low`.
int64_t signed_field(uint32_t word, int low, int bits) {
  return static_cast<int32_t>(word << (32 - low - bits)) >> (32 - bits);
}

/// `pages` holds what the last ADRP put in each register.
Instruction decode_arm_word(uint32_t word, uint64_t address, std::array<uint64_t, 32>& pages) {
  const auto is = [&](uint32_t mask, uint32_t value) { return (word & mask) == value; };
  const auto jump = [&](Instruction::Kind kind, int low, int bits) {
    return Instruction{address, address + 4 * signed_field(word, low, bits), 4, kind};
  };
  if (is(0xfc000000, 0x14000000)) return jump(Instruction::kJump, 0, 26);
  if (is(0xfc000000, 0x94000000)) return jump(Instruction::kCall, 0, 26);
  if (is(0xff000010, 0x54000000)) return jump(Instruction::kBranch, 5, 19);  // B.cond
  if (is(0x7e000000, 0x34000000)) return jump(Instruction::kBranch, 5, 19);  // CBZ, CBNZ
  if (is(0x7e000000, 0x36000000)) return jump(Instruction::kBranch, 5, 14);  // TBZ, TBNZ

  Instruction result{.address = address, .size = 4};
  if (is(0xfe9f0000, 0xd61f0000)) {
    constexpr std::array kKinds{Instruction::kPointerJump, Instruction::kCall, Instruction::kReturn,
                                Instruction::kTrap};
    result.kind = kKinds[word >> 21 & 3];
    // The kernel cannot simulate the forms that authenticate their target, such as RETAA.
    result.is_probeable = is(0x0100fc1f, 0);
  } else if (is(0x9f000000, 0x90000000)) {  // ADRP
    const int64_t distance = signed_field(word, 5, 19) * 4 + (word >> 29 & 3);
    pages[word & 31] = (address & ~uint64_t{0xfff}) + distance * 0x1000;
  } else if (is(0xffc00000, 0x91000000) && pages[word >> 5 & 31] != 0) {  // ADD
    result.target = pages[word >> 5 & 31] + (word >> 10 & 0xfff);
  } else if (is(0xffe0001f, 0xd4200000) || is(0xffff0000, 0)) {  // BRK, UDF
    result = {.address = address, .size = 4, .kind = Instruction::kTrap, .is_probeable = false};
  } else if (is(0x3f000000, 0x08000000) || is(0xff000000, 0xd4000000) ||
             (is(0xffc00000, 0xd5000000) && !is(0xfffff01f, 0xd503201f))) {
    // Exclusive accesses, system calls, and system instructions other than hints.
    result.is_probeable = false;
  }
  return result;
}

std::vector<Instruction> decode_aarch64(std::span<const std::byte> code, uint64_t address) {
  std::vector<Instruction> instructions;
  instructions.reserve(code.size() / 4);
  std::array<uint64_t, 32> pages{};
  uint32_t previous = 0;
  for (ByteCursor words(code); words.rest().size() >= 4; address += 4) {
    const auto word = words.read<uint32_t>();
    Instruction instruction = decode_arm_word(word, address, pages);
    // A switch adds an offset from its table to the register that it jumps by.
    if (instruction.kind == Instruction::kPointerJump && (previous & 0xff000000) == 0x8b000000 &&
        (previous & 31) == (word >> 5 & 31)) {
      instruction.kind = Instruction::kTableJump;
    }
    instructions.push_back(instruction);
    previous = word;
  }
  return instructions;
}

#ifdef __x86_64__

/// The size of an instruction with a VEX or EVEX prefix; 0 for another. Capstone 4 lacks many of
/// AVX-512, but the sizes of all follow from one rule.
size_t vector_instruction_size(std::span<const uint8_t> code) {
  const auto at = [&](size_t index) { return index < code.size() ? code[index] : uint8_t{0}; };
  const size_t prefix = at(0) == 0xc5 ? 2 : at(0) == 0xc4 ? 3 : at(0) == 0x62 ? 4 : 0;
  const int map = prefix == 2 ? 1 : at(1) & (prefix == 3 ? 0x1f : 0x07);
  if (prefix == 0 || map == 0 || map == 4 || map > 6) return 0;
  const uint8_t opcode = at(prefix);
  if (map == 1 && opcode == 0x77) return prefix + 1;  // vzeroupper has no operands

  const int mode = at(prefix + 1) >> 6;
  const bool has_index = mode != 3 && (at(prefix + 1) & 7) == 4;
  const bool lacks_base = mode == 0 && (at(prefix + (has_index ? 2 : 1)) & 7) == 5;
  const size_t displacement = mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0;
  const bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                                       (opcode >= 0xc4 && opcode <= 0xc6)));
  return prefix + 2 + (has_index ? 1 : 0) + displacement + (has_immediate ? 1 : 0);
}

Instruction::Kind kind_of(csh capstone, const cs_insn& decoded, bool follows_addition) {
  const cs_x86_op& operand = decoded.detail->x86.operands[0];
  switch (decoded.id) {
    case X86_INS_ENDBR64: return Instruction::kLandingPad;
    case X86_INS_CALL: return Instruction::kCall;
    case X86_INS_RET: return Instruction::kReturn;
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_INT3: return Instruction::kTrap;
    case X86_INS_JMP:
      if (operand.type == X86_OP_IMM) return Instruction::kJump;
      // A switch adds an offset from its table to a register, or has the table at a fixed address.
      return (operand.type == X86_OP_REG ? follows_addition : operand.mem.base == X86_REG_INVALID)
                 ? Instruction::kTableJump
                 : Instruction::kPointerJump;
    default:
      return cs_insn_group(capstone, &decoded, X86_GRP_BRANCH_RELATIVE) ? Instruction::kBranch
                                                                        : Instruction::kPlain;
  }
}

uint64_t target_of(const cs_insn& decoded, Instruction::Kind kind) {
  const cs_x86& detail = decoded.detail->x86;
  if (detail.op_count == 0) return 0;
  const cs_x86_op& operand = detail.operands[detail.op_count - 1];
  if (decoded.id == X86_INS_LEA && operand.mem.base == X86_REG_RIP)
    return decoded.address + decoded.size + operand.mem.disp;
  const bool is_address = decoded.id == X86_INS_MOV || kind == Instruction::kCall ||
                          kind == Instruction::kJump || kind == Instruction::kBranch;
  return is_address && operand.type == X86_OP_IMM ? operand.imm : 0;
}

/// The kernel refuses LOCK, and the prefixes of all segments but FS and GS.
bool has_refused_prefix(const cs_insn& decoded) {
  constexpr std::array<uint8_t, 5> kRefused{0xf0, 0x26, 0x2e, 0x36, 0x3e};
  constexpr std::array<uint8_t, 6> kAccepted{0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
  for (const uint8_t byte : std::span(decoded.bytes, decoded.size)) {
    if (std::ranges::count(kAccepted, byte) == 0) return std::ranges::count(kRefused, byte) != 0;
  }
  return false;
}

/// The kernel runs a probed instruction for one step, which is only one round of a REP.
bool is_string_operation(const cs_insn& decoded) {
  const uint8_t opcode = decoded.detail->x86.opcode[0];
  return opcode >= 0xa4 && opcode <= 0xaf && opcode != 0xa8 && opcode != 0xa9;
}

std::vector<Instruction> decode_x86_64(std::span<const std::byte> code, uint64_t address) {
  std::vector<Instruction> instructions;
  csh capstone = 0;
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK) return instructions;
  cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
  cs_insn* decoded = cs_malloc(capstone);
  const auto* next = reinterpret_cast<const uint8_t*>(code.data());
  bool follows_addition = false;
  for (size_t left = code.size(); left != 0;) {
    if (const size_t size = vector_instruction_size({next, left}); size != 0) {
      if (size > left) break;
      // Some kernels take one whose opcode is that of a jump for a jump.
      instructions.push_back(
          {.address = address, .size = static_cast<uint8_t>(size), .is_probeable = false});
      next += size;
      left -= size;
      address += size;
      continue;
    }
    if (!cs_disasm_iter(capstone, &next, &left, &address, decoded)) break;
    const Instruction::Kind kind = kind_of(capstone, *decoded, follows_addition);
    instructions.push_back({decoded->address, target_of(*decoded, kind),
                            static_cast<uint8_t>(decoded->size), kind,
                            kind != Instruction::kTrap && !has_refused_prefix(*decoded) &&
                                !is_string_operation(*decoded)});
    follows_addition =
        decoded->id == X86_INS_ADD && decoded->detail->x86.operands[1].type == X86_OP_REG;
  }
  cs_free(decoded, 1);
  cs_close(&capstone);
  return instructions;
}

#endif

}  // namespace

std::vector<Instruction> decode(symbols::Machine machine, std::span<const std::byte> code,
                                uint64_t address) {
#ifdef __x86_64__
  if (machine == symbols::Machine::kX86_64) return decode_x86_64(code, address);
#endif
  if (machine == symbols::Machine::kAarch64) return decode_aarch64(code, address);
  return {};
}

Instruction apparent_transfer(symbols::Machine machine, std::span<const std::byte> code,
                              uint64_t address) {
  ByteCursor bytes(code);
  if (machine == symbols::Machine::kAarch64) {
    const auto word = bytes.read<uint32_t>();
    if (address % 4 != 0 || (word & 0x7c000000) != 0x14000000) return {};
    return {address, address + 4 * signed_field(word, 0, 26), 4,
            word >> 31 != 0 ? Instruction::kCall : Instruction::kJump};
  }
  switch (bytes.read<uint8_t>()) {
    case 0xe8: return {address, address + 5 + bytes.read<int32_t>(), 5, Instruction::kCall};
    case 0xe9: return {address, address + 5 + bytes.read<int32_t>(), 5, Instruction::kJump};
    case 0xeb: return {address, address + 2 + bytes.read<int8_t>(), 2, Instruction::kJump};
    default: return {};
  }
}

}  // namespace weft::probes
