#include "symbols/elf_file.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <filesystem>

#include "support/shell.h"
#include "symbols/elf_image.h"
#include "symbols/frame_rules.h"

namespace weft::symbols {
namespace {

class Locate : public test::ShellTest {
 protected:
  void compile(const std::string& compiler) {
    output_of(fmt::format("cp {}/tests/symbols/planner.cc . && {} -O2 planner.cc -o planner",
                          WEFT_SOURCE_DIR, compiler));
    marked_ = first_number("nm planner | grep in_clear");
  }

  uint64_t first_number(const std::string& script) const {
    return std::stoull(output_of(script), nullptr, 16);
  }

  /// "function file:line > function file:line"
  static std::string describe(ElfFile& file, uint64_t address) {
    std::string text;
    for (const Location& location : file.locate(address)) {
      text += (text.empty() ? "" : " > ") + location.function;
      if (location.line == 0) continue;
      text += fmt::format(" {}:{}", std::filesystem::path(location.file).filename().string(),
                          location.line);
    }
    return text;
  }
  std::string describe(const std::string& name, uint64_t address) const {
    return describe(*ElfFile::open(path(name)), address);
  }

  std::string with_inlined_calls() const {
    const auto line = [&](const std::string& name) {
      return output_of("grep -n 'line of " + name + "' planner.cc | cut -d: -f1");
    };
    return fmt::format(
        "nav::Planner::plan planner.cc:{} > nav::Planner::search<int> planner.cc:{} > "
        "nav::Grid::clear planner.cc:{}",
        line("plan"), line("search"), line("clear"));
  }

  uint64_t marked_ = 0;
};

TEST_F(Locate, GivesInlinedCallsAndLines) {
  for (const char* compiler : {"g++ -g", "g++ -gdwarf-4 -gz -no-pie", "g++ -g -flto"}) {
    compile(compiler);
    EXPECT_EQ(describe("planner", marked_), with_inlined_calls()) << compiler;
  }
}

TEST_F(Locate, ReadsWhatClangWrites) {
  WEFT_REQUIRE(run("which clang++-19").status == 0, "needs clang-19");
  for (const char* compiler : {"clang++-19 -g", "clang++-19 -g -gsplit-dwarf"}) {
    compile(compiler);
    EXPECT_EQ(describe("planner", marked_), with_inlined_calls()) << compiler;
  }
}

TEST_F(Locate, NamesFunctionsTheirPartsAndStubsWithoutDwarf) {
  compile("g++");
  EXPECT_EQ(describe("planner", marked_), "nav::Planner::plan");
  EXPECT_EQ(describe("planner", first_number("nm planner | grep plan.*cold")),
            "nav::Planner::plan");
  EXPECT_EQ(describe("planner", first_number("objdump -d planner | grep '<getpid@plt>:'") + 6),
            "getpid@plt");
  output_of("strip -N _ZN3nav7Planner4planEi planner");
  EXPECT_EQ(describe("planner", marked_), "");  // and not the function before it
}

TEST_F(Locate, NamesStubsOnAarch64) {
  WEFT_REQUIRE(run("which aarch64-linux-gnu-gcc").status == 0, "needs gcc-aarch64-linux-gnu");
  output_of("echo 'int getpid(); int main() { return getpid(); }' | aarch64-linux-gnu-gcc -xc -");
  const uint64_t stub = first_number("aarch64-linux-gnu-objdump -d a.out | grep '<getpid@plt>:'");
  EXPECT_EQ(describe("a.out", stub + 12), "getpid@plt");
}

TEST_F(Locate, ChoosesTheUsualAlias) {
  void* libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  for (const char* name : {"malloc", "free", "write", "nanosleep", "pthread_mutex_lock"}) {
    Dl_info found{};
    const void* address = dlsym(libc, name);
    ASSERT_NE(dladdr(address, &found), 0);
    const auto offset = static_cast<const char*>(address) - static_cast<char*>(found.dli_fbase);
    const auto file = ElfFile::open(found.dli_fname);
    EXPECT_EQ(file->function_at(static_cast<uint64_t>(offset))->symbol, name);
  }
  dlclose(libc);
}

TEST_F(Locate, UsesADebugFileOnlyOfTheSameBuild) {
  compile("g++ -g");
  output_of(
      "objcopy --only-keep-debug planner planner.debug\n"
      "objcopy --strip-all --add-gnu-debuglink planner.debug planner stripped");
  EXPECT_EQ(ElfFile::open(path("stripped"))->build_id(),
            output_of("readelf -n planner | sed -n 's/.*Build ID: //p'"));
  EXPECT_EQ(describe("planner.debug", marked_), with_inlined_calls());
  EXPECT_EQ(describe("stripped", marked_), with_inlined_calls());
  output_of("g++ -g -O2 -Wl,--build-id=0x1234 planner.cc -o planner.debug");
  EXPECT_EQ(describe("stripped", marked_), "");
}

TEST_F(Locate, KeepsToItsBudget) {
  compile("g++ -g");
  const auto budget = std::make_shared<DebugBudget>(DebugBudget{1 << 20});
  const auto open = [&] { return ElfFile::open(ElfImage::open(path("planner")), budget); };
  auto first = open();
  EXPECT_EQ(describe(*first, marked_), with_inlined_calls());
  budget->bytes_left = 0;
  EXPECT_EQ(describe(*open(), marked_), "nav::Planner::plan");
  first.reset();
  EXPECT_EQ(describe(*open(), marked_), with_inlined_calls());
}

TEST_F(Locate, TakesNothingFromAFileThatWasRewritten) {
  for (const char* change : {"truncate -s 100 planner", "sed s/Planner/Scanner/g copy >planner"}) {
    compile("g++ -g");
    output_of("cp planner copy && touch -d '1 hour ago' planner");
    const auto file = ElfFile::open(path("planner"));
    output_of(change);
    EXPECT_EQ(describe(*file, marked_), "") << change;
    EXPECT_EQ(file->frame_rules().at(marked_).kind, FrameRule::kNone) << change;
  }
}

TEST_F(Locate, FindsTheBuildIdAndRulesWithoutSectionHeaders) {
  compile("g++");
  std::string bytes = read("planner");
  bytes.replace(offsetof(Elf64_Ehdr, e_shoff), 8, 8, '\0');
  bytes.replace(offsetof(Elf64_Ehdr, e_shnum), 4, 4, '\0');
  write("bare", bytes);
  const auto file = ElfFile::open(path("bare"));
  EXPECT_EQ(file->build_id(), ElfFile::open(path("planner"))->build_id());
  EXPECT_EQ(file->frame_rules().at(marked_).kind, FrameRule::kCompact);
}

TEST_F(Locate, OpensOnlyRegularFilesInElf) {
  output_of("mkfifo pipe && echo text >text && : >empty");
  for (const char* name : {"pipe", "text", "empty", ".", "missing"})
    EXPECT_EQ(ElfFile::open(path(name)), nullptr) << name;
}

TEST_F(Locate, SurvivesDamage) {
  compile("g++ -g");
  const std::string whole = read("planner");
  const auto place = rc::gen::resize(100, rc::gen::inRange<size_t>(0, whole.size()));
  EXPECT_TRUE(rc::check([&](const std::vector<char>& noise) {
    std::string damaged = whole;
    for (const char byte : noise) damaged[*place] = byte;
    write("damaged", damaged);
    if (const auto file = ElfFile::open(path("damaged"))) {
      file->frame_rules().at(marked_);
      file->locate(marked_);
      RC_ASSERT(std::ranges::is_sorted(file->functions(), {}, &Function::address));
    }
  }));
}

}  // namespace
}  // namespace weft::symbols
