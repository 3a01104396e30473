// Real programs give their registers and stacks. Those for aarch64 run under QEMU.
#include "symbols/unwind.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "base/byte_cursor.h"
#include "support/shell.h"
#include "symbols/machines.h"

namespace weft::symbols {
namespace {

using testing::EndsWith;
using testing::MatchesRegex;

struct Sample {
  Registers registers;
  std::vector<std::byte> stack;
};

struct Build {
  const char* name;
  Machine machine;
  const char* flags;
};

class Unwind : public test::ShellTest, public testing::WithParamInterface<Build> {
 protected:
  void SetUp() override {
    const bool is_arm = GetParam().machine == Machine::kAarch64;
    const std::string compiler = is_arm ? "aarch64-linux-gnu-gcc" : "x86_64-linux-gnu-gcc";
    runner_ = is_arm ? "qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu" : "";
    WEFT_REQUIRE(
        run(fmt::format("which {} {}", compiler, is_arm ? "qemu-aarch64" : "")).status == 0,
        "needs gcc for that machine, and qemu-user");
    output_of(fmt::format("{} -O2 {} {}/tests/symbols/scenes.c -o scenes", compiler,
                          GetParam().flags, WEFT_SOURCE_DIR));
  }

  std::vector<Sample> play(const std::string& scene) {
    output_of(fmt::format("{} ./scenes {} >samples", runner_, scene));
    space_.clear();
    for (const Mapping& mapping : parse_mappings(read("maps"))) space_.map(mapping);
    const std::string bytes = read("samples");
    std::vector<Sample> samples;
    for (ByteCursor cursor(std::as_bytes(std::span(bytes))); !cursor.at_end();) {
      Registers registers{.machine = GetParam().machine};
      registers.values = cursor.read<decltype(registers.values)>();
      registers.known = registers.machine == Machine::kX86_64 ? 0xffff : ~0U;
      registers.pc = cursor.read<uint64_t>();
      const auto stack = cursor.take(cursor.read<uint64_t>()).rest();
      samples.push_back({registers, {stack.begin(), stack.end()}});
    }
    return samples;
  }

  CallStack stack_of(const Sample& sample) {
    CallStack stack;
    unwind(space_, sample.registers, sample.stack, stack);
    return stack;
  }

  /// "leaf outer main ... _start", and " cut" unless it is complete.
  std::string names_of(const Sample& sample) {
    const CallStack stack = stack_of(sample);
    std::string text;
    for (const CodeAddress& frame : stack.frames) {
      const Function* function = frame.binary != nullptr && frame.binary->elf
                                     ? frame.binary->elf->function_at(frame.address)
                                     : nullptr;
      text += text.empty() ? "" : " ";
      text += function != nullptr ? function_name(function->symbol) : "?";
    }
    return stack.complete ? text : text + " cut";
  }

  std::string names_in(const std::string& scene) { return names_of(play(scene).at(0)); }

 private:
  std::string runner_;
  Binaries binaries_;
  AddressSpace space_{binaries_, 0};
};

/// glibc has two functions between main and _start.
std::string down_to_start(const std::string& inner) {
  return inner + " middle outer main [^ ]+ __libc_start_main[a-z_]* _start";
}

TEST_P(Unwind, FindsEveryCaller) {
  EXPECT_THAT(names_in("sorting"), MatchesRegex(down_to_start("leaf compare( [^ ]+)+ sorting")));
  EXPECT_THAT(names_in("realigned"), MatchesRegex(down_to_start("leaf realigned")));
  EXPECT_THAT(names_in("signalled"),
              MatchesRegex(down_to_start("leaf handler [^ ]+ kill signalled")));
  EXPECT_THAT(names_in("thread"), MatchesRegex("leaf worker [^ ]+ [^ ]+"));

  // Code without tables.
  EXPECT_THAT(names_in("framed"), MatchesRegex(down_to_start("leaf framed")));
  EXPECT_THAT(names_in("generated"), MatchesRegex(down_to_start("leaf \\? generated")));
  EXPECT_THAT(names_in("bare_leaf"), MatchesRegex(down_to_start("bare_leaf")));
  // The frame pointer is middle's. To follow it would make outer the caller.
  EXPECT_EQ(names_in("frameless"), "leaf frameless cut");
}

TEST_P(Unwind, StopsInAFileThatHasGone) {
  const Sample sample = play("framed").at(0);
  output_of("rm scenes");
  EXPECT_EQ(names_of(sample), "? cut");
}

TEST_P(Unwind, LessKnowledgeOnlyShortensAStack) {
  for (const char* scene : {"sorting", "realigned", "signalled", "generated", "bare_leaf"}) {
    const Sample whole = play(scene).at(0);
    const CallStack truth = stack_of(whole);
    EXPECT_TRUE(rc::check([&](uint32_t forgotten) {
      Sample part = whole;
      part.registers.known &= ~forgotten | 1U << convention_of(GetParam().machine).stack_pointer;
      part.stack.resize(*rc::gen::inRange<size_t>(0, whole.stack.size()));
      const CallStack found = stack_of(part);
      RC_ASSERT(!found.frames.empty() && found.frames.size() <= truth.frames.size());
      RC_ASSERT(std::equal(found.frames.begin(), found.frames.end(), truth.frames.begin()));
      RC_ASSERT(found.complete == (found.frames.size() == truth.frames.size()));
    })) << scene;
  }
}

const Build kOnX86[] = {
    {"plain", Machine::kX86_64, ""},
    {"static", Machine::kX86_64, "-static"},
    {"debug_frame", Machine::kX86_64, "-g -fno-asynchronous-unwind-tables -no-pie"},
    {"unoptimised", Machine::kX86_64, "-O0"},
    {"branch_tracking", Machine::kX86_64, "-fcf-protection -Wl,-z,ibtplt"}};
const Build kOnArm[] = {
    {"plain", Machine::kAarch64, ""},
    {"signed_returns", Machine::kAarch64, "-mbranch-protection=pac-ret+leaf -static"}};

std::string name_of_build(const testing::TestParamInfo<Build>& info) { return info.param.name; }
void PrintTo(const Build& build, std::ostream* out) { *out << build.name; }

INSTANTIATE_TEST_SUITE_P(Aarch64, Unwind, testing::ValuesIn(kOnArm), name_of_build);

#ifdef __x86_64__
INSTANTIATE_TEST_SUITE_P(X86, Unwind, testing::ValuesIn(kOnX86), name_of_build);

class UnwindOnX86 : public Unwind {};

TEST_P(UnwindOnX86, IsRightAtEveryInstruction) {
  std::set<std::string> leaves;
  for (const Sample& sample : play("stepped")) {
    const std::string names = names_of(sample);
    ASSERT_THAT(names, testing::HasSubstr("stepped middle outer main "));
    ASSERT_THAT(names, EndsWith(" _start"));
    leaves.insert(names.substr(0, names.find(' ')));
  }
  EXPECT_THAT(leaves, testing::IsSupersetOf({"malloc@plt", "malloc", "free", "realigned"}));
}

TEST_P(UnwindOnX86, NeedsOnlyTheProgramCounterAndStackPointer) {
  Sample sample = play("sorting").at(0);
  sample.registers = Registers::from_pc_and_sp(sample.registers.pc, sample.registers.values[7]);
  // middle counts from its frame pointer, which qsort has saved.
  EXPECT_THAT(names_of(sample), MatchesRegex(down_to_start("leaf compare( [^ ]+)+ sorting")));
}

TEST_P(UnwindOnX86, WorksOutAFramePointerThatNoCalleeHasSaved) {
  const auto names = [&](const char* scene) {
    Sample sample = play(scene).at(0);
    sample.registers = Registers::from_pc_and_sp(sample.registers.pc, sample.registers.values[7]);
    return names_of(sample);
  };
  EXPECT_THAT(names("bare_leaf"), MatchesRegex(down_to_start("bare_leaf")));
  EXPECT_EQ(names("growing"), "bare_leaf growing cut");  // its frame has no one size
}

TEST_P(UnwindOnX86, GivesOnlyTheLeafOfA32BitProgram) {
  Sample sample = play("sorting").at(0);
  std::vector<uint64_t> values(17, sample.registers.values[7]);
  values[8] = sample.registers.pc;
  sample.registers = Registers::from_perf(1, values);
  EXPECT_EQ(names_of(sample), "leaf cut");
}

INSTANTIATE_TEST_SUITE_P(X86, UnwindOnX86, testing::Values(kOnX86[0], kOnX86[3], kOnX86[4]),
                         name_of_build);
#endif

}  // namespace
}  // namespace weft::symbols
