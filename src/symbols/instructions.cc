#include "symbols/instructions.h"

#include <array>

#include "base/byte_cursor.h"

namespace weft::symbols {
namespace {

constexpr uint8_t kDirectCall = 0xe8;
constexpr size_t kDirectCallBytes = 5;

/// Zeros unless the file has it.
template <typename Code>
Code code_at(const ElfImage& image, uint64_t address) {
  Code code{};
  return image.read(address, std::as_writable_bytes(std::span(&code, 1))) ? code : Code{};
}

uint64_t displaced(uint64_t address, int64_t distance) {
  return address + static_cast<uint64_t>(distance);
}

/// An entry is `[endbr64] [bnd] jmp *slot(%rip)`, in 16 bytes.
std::vector<Stub> find_x86_stubs(uint64_t address, std::span<const std::byte> code) {
  constexpr size_t kEntryBytes = 16;
  std::vector<Stub> stubs;
  for (size_t at = 0; at + kEntryBytes <= code.size(); at += kEntryBytes) {
    size_t jump = at;
    if (ByteCursor(code.subspan(jump)).read<uint32_t>() == 0xfa1e0ff3) jump += 4;
    if (code[jump] == std::byte{0xf2}) ++jump;
    ByteCursor cursor(code.subspan(jump));
    if (cursor.read<uint16_t>() != 0x25ff) continue;
    stubs.push_back(
        {address + at, kEntryBytes, displaced(address + jump + 6, cursor.read<int32_t>())});
  }
  return stubs;
}

/// An entry begins `adrp x16, page; ldr x17, [x16, offset]`, and has two more instructions.
std::vector<Stub> find_aarch64_stubs(uint64_t address, std::span<const std::byte> code) {
  std::vector<Stub> stubs;
  for (size_t at = 0; at + 8 <= code.size(); at += 4) {
    const auto [adrp, load] = ByteCursor(code.subspan(at)).read<std::array<uint32_t, 2>>();
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) continue;
    const uint32_t field = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    const int64_t pages = static_cast<int32_t>(field << 11) >> 11;
    const uint64_t page = displaced((address + at) & ~uint64_t{0xfff}, pages * 4096);
    stubs.push_back({address + at, 16, page + (load >> 10 & 0xfff) * 8});
  }
  return stubs;
}

/// Of `call *operand`, from the two bytes that follow its opcode.
size_t indirect_call_bytes(uint8_t mod_rm, uint8_t sib) {
  const int mode = mod_rm >> 6;
  if (mode == 3) return 2;
  const bool has_sib = (mod_rm & 7) == 4;
  const size_t bytes = has_sib ? 3 : 2;
  if (mode == 1) return bytes + 1;
  return mode == 2 || ((has_sib ? sib : mod_rm) & 7) == 5 ? bytes + 4 : bytes;
}

bool follows_x86_call(const ElfImage& image, uint64_t address) {
  constexpr size_t kLongest = 7;
  const auto code = code_at<std::array<uint8_t, kLongest>>(image, address - kLongest);
  if (code[kLongest - kDirectCallBytes] == kDirectCall) return true;
  for (size_t at = 0; at + 2 <= kLongest; ++at) {
    if (code[at] != 0xff || (code[at + 1] >> 3 & 7) != 2) continue;
    const uint8_t sib = at + 2 < kLongest ? code[at + 2] : 0;
    if (at + indirect_call_bytes(code[at + 1], sib) == kLongest) return true;
  }
  return false;
}

}  // namespace

std::vector<Stub> find_stubs(Machine machine, uint64_t address, std::span<const std::byte> code) {
  if (machine == Machine::kX86_64) return find_x86_stubs(address, code);
  return machine == Machine::kAarch64 ? find_aarch64_stubs(address, code) : std::vector<Stub>();
}

bool follows_call(const ElfImage& image, uint64_t address) {
  if (image.machine() == Machine::kX86_64) return follows_x86_call(image, address);
  if (address % 4 != 0) return false;
  const auto code = code_at<uint32_t>(image, address - 4);
  // `bl`, or `blr` with or without authentication.
  return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;
}

std::optional<uint64_t> target_of_call_before(const ElfImage& image, uint64_t address) {
  const auto code =
      code_at<std::array<std::byte, kDirectCallBytes>>(image, address - kDirectCallBytes);
  ByteCursor cursor(code);
  if (cursor.read<uint8_t>() != kDirectCall) return std::nullopt;
  return displaced(address, cursor.read<int32_t>());
}

uint64_t likely_bytes_of_locals(const ElfImage& image, const Function& function) {
  const auto code = code_at<std::array<std::byte, 64>>(image, function.address);
  for (size_t at = 0; at < code.size() && at < function.size; ++at) {
    ByteCursor cursor({code.data() + at, code.size() - at});
    using Opcode = std::array<uint8_t, 3>;
    const auto opcode = cursor.read<Opcode>();
    if (opcode == Opcode{0x48, 0x83, 0xec}) return cursor.read<uint8_t>();   // sub $n, %rsp
    if (opcode == Opcode{0x48, 0x81, 0xec}) return cursor.read<uint32_t>();  // with a wide n
    if (opcode == Opcode{0x48, 0x83, 0xc4} && cursor.read<int8_t>() == -128) return 128;  // add
  }
  return 0;
}

bool returns_from_signal(const ElfImage& image, uint64_t address) {
  constexpr std::array<uint32_t, 2> kCode = {0xd2801168, 0xd4000001};  // mov x8, 139; svc 0
  return code_at<std::array<uint32_t, 2>>(image, address) == kCode;
}

}  // namespace weft::symbols
