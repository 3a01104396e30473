#include "support/tour.h"

namespace weft::test {
namespace {

#define ARM_LIBRARIES WEFT_SOURCE_DIR "/build/aarch64/lib"
#define ARM_FLAGS " -O2 -I " WEFT_SOURCE_DIR "/include -L " ARM_LIBRARIES " "
#define PROGRAMS WEFT_SOURCE_DIR "/tests/programs"
#define QEMU_OPTIONS " -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=" ARM_LIBRARIES

using Aarch64 = TourTest;

// The recorder cannot sync the emulator's counter, so only this clock gives true times.
TEST_F(Aarch64, TheStaticLibraryRecordsEveryKindOfEvent) {
  output_of("aarch64-linux-gnu-gcc -static" ARM_FLAGS PROGRAMS
            "/tour.c -lweft -o tour\n"
            // The kernel names the thread after the emulator.
            "mkdir qemu; ln -s $(command -v qemu-aarch64) qemu/tour\n"
            "weft record --clock system -- qemu/tour" QEMU_OPTIONS " ./tour");
  expect_tour("trace.weft");
}

TEST_F(Aarch64, TheSharedLibraryCountsExactlyOnItsHotPath) {
  output_of("aarch64-linux-gnu-g++ -std=c++20" ARM_FLAGS PROGRAMS
            "/*scenario*.cc -lweft -o scenario\n"
            "weft record --clock counter --buffer 256K -- qemu-aarch64" QEMU_OPTIONS
            " ./scenario flood 4 100000");
  EXPECT_EQ(query("select (select count(*) from slice) + (select count(*) from instant) + (select "
                  "ifnull(sum(events), 0) from loss)"),
            "1200000");
  EXPECT_EQ(query("select name from stats"), "");
}

}  // namespace
}  // namespace weft::test
