// Both ways of asking the kernel for probes, on a function of this very program.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

#include "capture/probes/hit_reader.h"
#include "capture/probes/program_files.h"
#include "capture/probes/uprobes.h"
#include "support/shell.h"

extern "C" __attribute__((noinline)) void probed_by_kernel_test() { asm volatile("nop"); }

namespace weft::probes {
namespace {

TaggedOffset own_site(uint32_t tag) {
  const CodeFile self = open_code_file("/proc/self/exe");
  const auto functions = self->elf->functions();
  const auto function =
      std::ranges::find(functions, "probed_by_kernel_test", &symbols::Function::symbol);
  return {*self->elf->file_offset_of(function->address), tag};
}

class Kernel : public testing::TestWithParam<bool> {};

TEST_P(Kernel, SamplesEveryThreadOfAProcessUntilTheProbeIsRemoved) {
  WEFT_REQUIRE(geteuid() == 0, "probes need root");
  constexpr uint32_t kTag = 0x1234;
  const TaggedOffset site = own_site(kTag);

  HitReader reader(4 * kMiB);
  {
    Uprobes uprobes(reader.outputs(), GetParam());
    const Uprobes::Handle probe =
        uprobes.place(std::make_shared<File>(File::open("/proc/self/exe", O_RDONLY)), {&site, 1},
                      static_cast<uint32_t>(getpid()));
    probed_by_kernel_test();
    std::thread(probed_by_kernel_test).join();
  }
  probed_by_kernel_test();

  std::vector<Hit> hits;
  reader.read_until(now(), {.hit =
                                [&](uint32_t tag, Hit& hit) {
                                  EXPECT_EQ(tag, kTag);
                                  hits.push_back(hit);
                                },
                            .news = [](PerfRecord&) {},
                            .overrun = [](uint32_t, Timestamp, Timestamp) {}});
  ASSERT_EQ(hits.size(), 2);
  EXPECT_EQ(hits[0].tid, gettid());
  EXPECT_NE(hits[1].tid, gettid());
  EXPECT_EQ(hits[1].address, reinterpret_cast<uintptr_t>(&probed_by_kernel_test));
}

TEST_P(Kernel, CutsOffAHotProbeWithoutTheRecorder) {
  WEFT_REQUIRE(geteuid() == 0, "probes need root");
  const TaggedOffset hot = own_site(1);
  const auto self = std::make_shared<File>(File::open("/proc/self/exe", O_RDONLY));
  const HitReader reader(64 * kKiB);
  Uprobes uprobes(reader.outputs(), GetParam());
  const Uprobes::Handle unhit = uprobes.place(self, {&hot, 1}, static_cast<uint32_t>(getppid()));
  const auto* code = reinterpret_cast<const volatile uint32_t*>(&probed_by_kernel_test);
  const uint32_t unprobed = *code;
  const Uprobes::Handle probe = uprobes.place(self, {&hot, 1}, static_cast<uint32_t>(getpid()));
  ASSERT_NE(*code, unprobed);
  uprobes.note_recorder_on_time();
  while (*code != unprobed) probed_by_kernel_test();
  EXPECT_TRUE(uprobes.cut_time(probe));
  EXPECT_FALSE(uprobes.cut_time(unhit));
}

INSTANTIATE_TEST_SUITE_P(WithLinksAndWithEvents, Kernel, testing::Bool());

}  // namespace
}  // namespace weft::probes
