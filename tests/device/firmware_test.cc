// The SDK on real instruction sets, and dumps of what it leaves.
#include <cstring>
#include <sstream>

#include "device/device_test.h"
#include "format/region.h"

namespace weft::test {
namespace {

#define SDK " -I " WEFT_SOURCE_DIR "/include " WEFT_SOURCE_DIR "/src/firmware/weft_firmware.c "
#define HERE WEFT_SOURCE_DIR "/tests/device"
#define STRICT " -Wall -Wextra -Wshadow -Werror "

using Firmware = DeviceTest;
using Dump = DeviceTest;

TEST_F(Firmware, IsSmallAndCheapAndNeedsNoLibrary) {
  std::istringstream figures(output_of(WEFT_SOURCE_DIR "/bench/firmware"));
  int checked = 0;
  for (std::string unit, what; figures >> unit; ++checked) {
    int figure = 0;
    std::getline(figures >> figure, what);
    EXPECT_GT(figure, 0) << what;
    if (unit == "bytes") {
      EXPECT_LE(figure, 4000) << what;
    } else if (unit == "instructions") {
      EXPECT_LE(figure, 60) << what;
    }
  }
  EXPECT_GE(checked, 12);
}

TEST_F(Firmware, RunsOnACortexM4WhoseDumpDecodes) {
  output_of(
      "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -std=gnu99 -Os -ffreestanding -nostdlib" STRICT SDK
      "-I " WEFT_SOURCE_DIR "/src/firmware/ports/cortex-m " HERE
      "/{cortex_m4,tour}.c -lgcc "
      "-ffunction-sections -Wl,--gc-sections -T " HERE
      "/cortex_m4.ld -o m4.elf\n"
      "qemu-system-arm -M mps2-an386 -nodefaults -nic none -display none -semihosting "
      "-icount shift=5,sleep=off -kernel m4.elf");
  expect_tour("ram.bin");
  EXPECT_EQ(flaws("ram.bin"), "");
  EXPECT_EQ(query("select message from log where source = 'main'", "ram.bin"), "fffffffd -3");
  // The timer of 24 bits has wrapped at least twice meanwhile.
  EXPECT_EQ(query("select count(*), p.dur > 1.4e9, abs(p.dur - 40 * (select int_value from args "
                  "where key = 'cycles')) < 1e5, device from slice s join slice p on p.id = "
                  "s.parent_id join track t on t.id = s.track_id where s.name = 'tick'",
                  "ram.bin"),
            "200,1,1,m4");
}

TEST_F(Firmware, WorksFromCxxAndUnoptimised) {
  play("g++ -std=c++11 -fno-exceptions -O0 -x c++ -c" STRICT "-I " WEFT_SOURCE_DIR
       "/include -I " HERE " " HERE
       "/tour.c\n"
       "gcc -O0" SDK "-I " HERE " " HERE
       "/board.c tour.o -Wl,--defsym=tour=_Z4tourv -o board\n"
       "PATH=.:$PATH start_board dev 64 1; tell dev tour");
  expect_tour("dev");
}

TEST_F(Firmware, ATemplateThatGccWouldGetWrongIsRefused) {
  write("t.cc",
        "#include <weft/firmware.h>\ntemplate <int> void f() { WEFT_SCOPE(\"a\", \"b\"); }\n"
        "template void f<1>();");
  EXPECT_TRUE(contains(run("g++ -c -I " WEFT_SOURCE_DIR "/include -I " HERE " t.cc").err,
                       "a template must call a plain function"));
}

TEST_F(Firmware, TheManualsExampleCompilesWithEveryPort) {
  output_of(R"sh(
    root=)sh" WEFT_SOURCE_DIR R"sh(
    sed -n '/^```c$/,/^```$/p' $root/docs/firmware.md | grep -v '```' >example.c
    compile() { $1-gcc -c -Os -ffreestanding -Wall -Wextra -Werror -I $root/include \
                  -I $root/src/firmware/ports/$2 "${@:3}" example.c; $1-nm example.o | grep -c run_task; }
    compile aarch64-linux-gnu aarch64 -mgeneral-regs-only
    compile arm-none-eabi cortex-m -mcpu=cortex-m4
    compile arm-none-eabi cortex-r -mcpu=cortex-r5
    compile riscv64-unknown-elf rv32 -march=rv32imac_zicsr -mabi=ilp32)sh");
}

TEST_F(Firmware, AnEventThatIsNeverOnLeavesNoTrace) {
  EXPECT_EQ(output_of("gcc -O2 -c -DWEFT_EVENT_DEFAULT=WEFT_EVENT_NEVER -I " WEFT_SOURCE_DIR
                      "/include -I " HERE " " HERE
                      "/tour.c; strings -n 3 tour.o | grep -xE 'never|outer|plain|always'"),
            "always");
}

TEST_F(Firmware, InterruptsCutIntoNoEvent) {
  play("start_board dev 8192 1; tell dev interrupted 0 50000");
  EXPECT_EQ(steps("dev"), "0,49999,50000");
  EXPECT_EQ(query("select count(*) > 10, count(*) = (select value from counter) from slice where "
                  "name = 'handler'",
                  "dev"),
            "1,1");
  EXPECT_EQ(flaws("dev"), "");
}

TEST_F(Firmware, CutsLongTextAndCountsWhatNestsTooDeep) {
  play(
      "start_board dev 64 1; weft record --device dev -- bash -c 'tell dev text; tell dev nest 0 "
      "20'");
  EXPECT_EQ(query("select key, length(string_value), coalesce(int_value, substr(string_value, -6)) "
                  "from args"),
            "first,207,xxx...\nsecond,15,xxx...\nlast,,7\nnone,6,(null)");
  EXPECT_EQ(query("select count(*), (select source || ' ' || reason || ' ' || events from loss) "
                  "from slice"),
            "16,core board/boss too_deep 4");
}

TEST_F(Firmware, RefusesARegionThatIsTooSmall) { EXPECT_EQ(run("board dev 4 1").status, 3); }

TEST_F(Dump, OfVersion1StillOpens) { expect_tour(WEFT_SOURCE_DIR "/tests/data/v1.region.gz"); }

TEST_F(Dump, HoldsTheNewestEventsAndWhereACoreHung) {
  play(
      "start_board dev 64 2; tell dev count 1 5000; tell dev hang 1; sleep 0.4\n"
      "{ head -c 1048573 /dev/zero | tr '\\0' '\\377'; cat dev; head -c 999 /dev/urandom; } "
      ">ram.bin");
  EXPECT_TRUE(contains(steps("ram.bin"), ",4999,"));
  EXPECT_EQ(query("select s.name, t.name, dur > 50e6 from slice s join track t on t.id = track_id "
                  "where incomplete",
                  "ram.bin"),
            "stuck,dsp0,1");
  EXPECT_EQ(query("select source, reason from loss", "ram.bin"), "core board/dsp0,overwritten");
  EXPECT_TRUE(contains(run("weft summary ram.bin").err,
                       "core dsp0 of board hangs, with no heartbeat since"));
  output_of(
      "weft summary ram.bin; for to in html pftrace json vcd txt; do weft convert ram.bin -o "
      "x.$to; done");
}

TEST_F(Dump, KeepsWhatCameBeforeAReset) {
  play("start_board dev 64 2; tell dev tour 1; tell dev reset; tell dev count 1 3");
  expect_tour("dev");
  EXPECT_EQ(query("select name from slice where depth = 0 order by ts", "dev"),
            "outer\nstep\nstep\nstep");
  EXPECT_TRUE(
      contains(run("weft summary dev").err, "board was reset, and how long that took is a guess"));
}

TEST_F(Dump, IsOnAClockOfItsOwn) {
  play("start_board dev 64 1; tell dev tour; weft record -- true");
  EXPECT_TRUE(
      contains(run("weft record -o host.weft -- tour; weft summary host.weft dev").err, "--align"));
}

TEST_F(Dump, ATimerThatHasRunForAgesOverflowsNothing) {
  play("start_board dev 64 2; tell dev tour 1; tell dev reset; tell dev count 1 3");
  std::string bytes = read("dev");
  format::RegionHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  header.ticks_per_second = 1;
  header.check = format::add_to_checksum(1, &header.version, sizeof header - 12);
  write("old", bytes.replace(0, sizeof header, reinterpret_cast<char*>(&header), sizeof header));
  EXPECT_EQ(
      query("select count(*), min(ts) >= 0, min(dur) >= 0 from slice where name = 'step'", "old"),
      "3,1,1");
}

TEST_F(Dump, SaysWhatIsWrongWithIt) {
  play("start_board dev 64 2; tell dev tour; head -c 20000 dev >cut; head -c 128 dev >bare");
  std::string bytes = read("dev");
  format::RegionHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  header.version = 2;
  write("damaged",
        bytes.replace(0, sizeof header, reinterpret_cast<char*>(&header), sizeof header));
  header.check = format::add_to_checksum(1, &header.version, sizeof header - 12);
  write("newer", bytes.replace(0, sizeof header, reinterpret_cast<char*>(&header), sizeof header));
  EXPECT_TRUE(contains(run("weft summary damaged").err, "the header of its region is damaged"));
  expect_tour("cut");
  EXPECT_TRUE(contains(run("weft summary cut").err, "of the region of board are missing"));
  EXPECT_TRUE(contains(run("weft summary bare").err, "no core has left events in it"));
  EXPECT_TRUE(contains(run("weft summary newer").err, "has a region of version 2"));
}

}  // namespace
}  // namespace weft::test
