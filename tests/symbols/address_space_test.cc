#include "symbols/address_space.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/file.h"
#include "support/shell.h"

namespace weft::symbols {
namespace {

class Mappings : public test::ShellTest {
 protected:
  /// As the kernel tells of the file `name` while this process maps it.
  Mapping mapping_of(const std::string& name, bool keep_mapped = false) {
    const File file = File::open(path(name), O_RDONLY);
    void* memory = mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.descriptor(), 0);
    const auto all = read_mappings(getpid());
    const auto found = std::ranges::find(all, reinterpret_cast<uintptr_t>(memory), &Mapping::begin);
    if (!keep_mapped) munmap(memory, 4096);
    return found != all.end() ? *found : Mapping();
  }

  static std::string id_of(const std::string& path) { return ElfFile::open(path)->build_id(); }

  static constexpr pid_t kGone = 0;
  Binaries binaries_;
};

TEST_F(Mappings, TheLatestOneHoldsEachAddressAndAForkIsApart) {
  EXPECT_TRUE(rc::check([&](const std::vector<std::array<uint8_t, 3>>& changes) {
    AddressSpace space(binaries_, kGone);
    std::array<std::optional<uint64_t>, 256> offsets;
    for (const auto& [begin, end, page] : changes) {
      space.map({begin, end, page * 4096U, "/no/such/file"});
      space.fork(1).map({0, 256, 0, "//anon"});
      for (unsigned at = begin; at < end; ++at) offsets[at] = page * 4096U + at - begin;
    }
    for (uint64_t at = 0; at < offsets.size(); ++at) {
      const auto code = space.find(at);
      RC_ASSERT((code ? std::optional(code->address) : std::nullopt) == offsets[at]);
    }
  }));
}

TEST_F(Mappings, ProcessesShareAFileAlsoAfterTheyExit) {
  output_of("cp /bin/true 'my program'");
  const Mapping mapping = mapping_of("my program");
  const auto binary = binaries_.open(kGone, mapping);
  EXPECT_EQ(binary->path, path("my program"));
  EXPECT_EQ(binary->build_id, id_of("/bin/true"));
  EXPECT_EQ(binaries_.open(getpid(), mapping), binary);
}

TEST_F(Mappings, AReplacedFileIsReachedThroughItsProcess) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  output_of("cp /bin/true program");
  const Mapping mapping = mapping_of("program", true);
  output_of("rm program && cp /bin/false program");
  EXPECT_EQ(binaries_.open(kGone, mapping)->elf, nullptr);
  EXPECT_EQ(binaries_.open(getpid(), mapping)->build_id, id_of("/bin/true"));
}

TEST_F(Mappings, AnotherFileAtThePathIsNeverUsed) {
  output_of("cp /bin/true program");
  Mapping by_inode = mapping_of("program");
  const Mapping by_id{.path = by_inode.path, .build_id = id_of("/bin/true")};
  ASSERT_NE(binaries_.open(kGone, by_inode)->elf, nullptr);
  ASSERT_NE(binaries_.open(kGone, by_id)->elf, nullptr);
  output_of("cat /bin/sleep >program");  // the inode stays
  by_inode.age = 3600 * kSecond;
  EXPECT_EQ(binaries_.open(kGone, by_inode)->elf, nullptr);
  EXPECT_EQ(binaries_.open(kGone, by_id)->elf, nullptr);
  EXPECT_EQ(binaries_.open(kGone, by_id)->build_id, id_of("/bin/true"));
}

TEST_F(Mappings, AContainersFileIsReachedThroughItsRoot) {
  WEFT_REQUIRE(run("unshare -m true").status == 0, "needs mount namespaces");
  const pid_t pid = std::stoi(
      output_of("mkdir inside && cp /bin/false inside/program\n"
                "unshare -m sh -c 'mount -t tmpfs none inside && cp /bin/true inside/program &&\n"
                "  : >ready && exec sleep 60' >/dev/null 2>&1 &\n"
                "await 'test -e ready'\necho $!"));
  const Mapping mapping{.path = path("inside/program"), .build_id = id_of("/bin/true")};
  EXPECT_NE(binaries_.open(pid, mapping)->elf, nullptr);
  kill(pid, SIGKILL);
}

TEST_F(Mappings, FilesThatNobodyMapsAreClosed) {
  output_of("for name in {0..99}; do cp /bin/true $name; done");
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_files();
  for (int name = 0; name < 100; ++name)
    ASSERT_NE(binaries_.open(kGone, mapping_of(std::to_string(name)))->elf, nullptr);
  EXPECT_LT(open_files() - before, 40);
}

TEST_F(Mappings, AProbesTrampolineIsNoCaller) {
  AddressSpace space(binaries_, kGone);
  space.map({0x1000, 0x2000, 0, "[uprobes]"});
  EXPECT_FALSE(space.find(0x1000));
}

}  // namespace
}  // namespace weft::symbols
