// The first promise: what was written against a release keeps working.
#include "device/device_test.h"
#include "support/tour.h"

namespace weft::test {
namespace {

#define RELEASED WEFT_SOURCE_DIR "/tests/data"

using Surface = TourTest;

TEST_F(Surface, HasEveryPromisedNameAndNoOther) {
  output_of(WEFT_SOURCE_DIR "/tests/release/list-surface " WEFT_BINARY_DIR " >now");
  EXPECT_EQ(output_of("LC_ALL=C comm -23 " RELEASED "/surface.txt now"), "")
      << "These were promised, and are gone.";
  EXPECT_EQ(output_of("LC_ALL=C comm -13 " RELEASED "/surface.txt now"), "")
      << "These are new. If they are to stay for good, add them to tests/data/surface.txt.";
}

// A sanitized library needs its runtime.
#ifndef __SANITIZE_ADDRESS__
TEST_F(Surface, AProgramBuiltAgainstTheHeaderOfVersion1) {
  output_of("tar -xf " RELEASED "/v1.sdk.tar.gz");
  for (const std::string compiler : {"cc", "c++ -x c++"}) {
    output_of(compiler + " -O2 -I include tests/programs/tour.c -o tour -L " WEFT_LIBRARY_DIR
                         " -lweft\n"
                         "LD_LIBRARY_PATH=" WEFT_LIBRARY_DIR " weft record -- ./tour");
    expect_tour("trace.weft");
  }
}

TEST_F(Surface, TheRestOfVersion1sFunctionsWithItsHeaderAndTodays) {
  output_of("tar -xf " RELEASED "/v1.sdk.tar.gz");
  for (const std::string headers : {"include", WEFT_SOURCE_DIR "/include"}) {
    output_of("rm -f own*; cc -Werror -I " + headers +
              " tests/programs/own_capture.c -L " WEFT_LIBRARY_DIR
              " -lweft\n"
              "LD_LIBRARY_PATH=" WEFT_LIBRARY_DIR " ./a.out");
    EXPECT_EQ(query("select (select count(*) from task_frame), (select count(*) from flow), "
                    "(select count(*) from slice where name = 'told'), "
                    "(select count(*) from instant where category = 'noise')",
                    "own-001.weft"),
              "2,1,1,0");
  }
}

// Those who link statically carry the old library itself to a later recorder and agent.
TEST_F(Surface, TheLibraryOfVersion1RunsUnharmedAndIsToldToRelink) {
  output_of(
      "tar -xf " RELEASED
      "/v1.sdk.tar.gz\n"
      "c++ -std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -I include -I src "
      "-DWEFT_BUILDING_STATIC_ -DWEFT_LIB_TO_BIN='\".\"' -c src/sdk/*.cc\n"
      "cc -I include tests/programs/tour.c *.o -o tour\n"
      "printf '#include <unistd.h>\\n int main() { pause(); }' | cc -x c - -x none *.o -o waits");
  for (const std::string recording : {"weft record -- ./tour", "WEFT_OUTPUT=trace.weft ./tour",
                                      "WEFT_SYSTEM=1 ./waits & await 'weft list 2>&1 | grep -q "
                                      "waits'; weft record --duration 0.1s; kill $!"}) {
    EXPECT_TRUE(contains(output_of("{ " + recording + "; } 2>&1"), "link it again")) << recording;
  }
}
#endif

using ReleasedFirmware = DeviceTest;

TEST_F(ReleasedFirmware, OfVersion1IsRecordedLive) {
  play("tar -xf " RELEASED
       "/v1.sdk.tar.gz; mkdir bin; PATH=$PWD/bin:$PATH\n"
       "cc -O2 -I include -I tests/device tests/device/{board,tour}.c src/firmware/*.c -o "
       "bin/board\n"
       "start_board dev 64 2; weft record --device dev -- bash -c 'tell dev tour 1'");
  expect_tour("trace.weft");
}

}  // namespace
}  // namespace weft::test
