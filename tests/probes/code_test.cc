#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "capture/probes/function_code.h"
#include "support/shell.h"
#include "symbols/elf_image.h"

namespace weft::probes {
namespace {

using symbols::Machine;
using enum Instruction::Kind;

TEST(Instructions, OfAarch64LeadWhereTheAssemblerSays) {
  struct Case {
    uint32_t word;
    Instruction::Kind kind;
    uint64_t target = 0;
    bool is_probeable = true;
  };
  const std::vector<Case> cases{
      {0xd503233f, kPlain},             // 1000: paciasp
      {0x97ffffff, kCall, 0x1000},      // bl
      {0x14000004, kJump, 0x1018},      // b
      {0x54ffffa1, kBranch, 0x1000},    // b.ne
      {0xb4000040, kBranch, 0x1018},    // cbz x0
      {0x371fff60, kBranch, 0x1000},    // tbnz w0, 3
      {0xd63f0020, kCall},              // 1018: blr x1
      {0xd61f0200, kPointerJump},       // br x16
      {0x8b20a820, kPlain},             // add x0, x1, w0, sxth 2
      {0xd61f0000, kTableJump},         // br x0
      {0xb0000002, kPlain},             // adrp x2, 2000
      {0x91004042, kPlain, 0x2010},     // add x2, x2, 16
      {0xd65f03c0, kReturn},            // ret
      {0xd65f0bff, kReturn, 0, false},  // retaa
      {0x885ffc20, kPlain, 0, false},   // ldaxr w0, [x1]
      {0xd4207d00, kTrap, 0, false},    // brk 1000
  };
  std::vector<uint32_t> words(cases.size());
  std::ranges::transform(cases, words.begin(), &Case::word);
  const auto decoded = decode(Machine::kAarch64, std::as_bytes(std::span(words)), 0x1000);
  ASSERT_EQ(decoded.size(), cases.size());
  for (size_t index = 0; index < cases.size(); ++index) {
    SCOPED_TRACE(index);
    EXPECT_EQ(decoded[index].kind, cases[index].kind);
    EXPECT_EQ(decoded[index].target, cases[index].target);
    EXPECT_EQ(decoded[index].is_probeable, cases[index].is_probeable);
  }
}

TEST(FunctionCode, LeavesOutDataThatLooksLikeAReturn) {
  // A jump over a constant, and then the real return.
  constexpr std::array<uint32_t, 3> kWords{0x14000002, 0xd65f03c0, 0xd65f03c0};
  const FunctionCode code = keep_sure_code(
      decode(Machine::kAarch64, std::as_bytes(std::span(kWords)), 0x1000), {0x1000, 0x100c}, true);
  EXPECT_TRUE(code.is_whole);
  EXPECT_EQ(code.at(0x1004), nullptr);
  EXPECT_NE(code.at(0x1008), nullptr);
}

#ifdef __x86_64__
TEST(Instructions, OfX86AreNotProbedWhereAKernelMayGoWrong) {
  const std::vector<std::pair<std::vector<uint8_t>, bool>> cases{
      {{0x62, 0xe2, 0x7d, 0x28, 0x7a, 0xc6}, false},  // vpbroadcastb %esi, %ymm16
      {{0xc5, 0xf8, 0x77}, false},                    // vzeroupper
      {{0xf0, 0xff, 0x07}, false},                    // lock incl (%rdi)
      {{0x3e, 0xff, 0xe0}, false},                    // notrack jmp *%rax
      {{0xf3, 0x48, 0xab}, false},                    // rep stos
      {{0xf3, 0xc3}, true},                           // repz ret
      {{0x64, 0x8b, 0x07}, true},                     // mov %fs:(%rdi), %eax
  };
  for (const auto& [bytes, is_probeable] : cases) {
    const auto decoded = decode(Machine::kX86_64, std::as_bytes(std::span(bytes)), 0x1000);
    ASSERT_EQ(decoded.size(), 1);
    EXPECT_EQ(decoded[0].size, bytes.size());
    EXPECT_EQ(decoded[0].is_probeable, is_probeable) << int{bytes[0]};
  }
}

TEST(FunctionCode, IsNotWholeIfAJumpLeadsIntoWhatWasTakenForAnInstruction) {
  // jmp +1; a byte of data that begins a mov; xor %eax,%eax; nop; ret; and more data.
  constexpr std::array<uint8_t, 8> kBytes{0xeb, 0x01, 0xb8, 0x31, 0xc0, 0x90, 0xc3, 0xc3};
  const FunctionCode code = keep_sure_code(
      decode(Machine::kX86_64, std::as_bytes(std::span(kBytes)), 0x1000), {0x1000, 0x1008}, true);
  EXPECT_FALSE(code.is_whole);
  EXPECT_EQ(code.instructions.size(), 1);
}
#endif

bool follows_fwait(const symbols::ElfFile& file, uint64_t address) {
  std::byte before{};
  return file.image().read(address - 1, {&before, 1}) && before == std::byte{0x9b};
}

using RealCode = test::ShellTest;

/// The library has compiled code, and assembly for every kind of vector.
TEST_F(RealCode, HasItsInstructionsWhereObjdumpHasThem) {
  const std::string library = output_of("ldd /bin/sh | grep -o '/[^ ]*/libc\\.so[^ ]*'");
  std::istringstream listing(output_of("objdump -d -j .text --no-show-raw-insn " + library +
                                       " | sed -n 's/^ *\\([0-9a-f]*\\):\\t.*/\\1/p'"));
  std::set<uint64_t> starts;
  for (uint64_t address = 0; listing >> std::hex >> address;) starts.insert(address);

  const auto file = symbols::ElfFile::open(library);
  size_t found = 0;
  for (auto start = starts.begin(); start != starts.end();) {
    const std::optional<Extent> extent = extent_around(*file, *start);
    if (!extent || extent->begin != *start) {
      ++start;
      continue;
    }
    for (const Instruction& instruction : read_code(*file, *extent).instructions) {
      // objdump shows FWAIT as a part of the instruction after it.
      ASSERT_TRUE(starts.contains(instruction.address) || follows_fwait(*file, instruction.address))
          << std::hex << instruction.address;
      ++found;
    }
    start = starts.lower_bound(extent->end);
  }
  EXPECT_GT(found, starts.size() * 9 / 10);
}

}  // namespace
}  // namespace weft::probes
