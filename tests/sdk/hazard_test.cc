#include <fmt/core.h>

#include <algorithm>

#include "support/shell.h"

namespace weft::test {
namespace {

using Hazard = ShellTest;

TEST_F(Hazard, Fork) {
  output_of("weft record -- scenario forks 20000");
  EXPECT_EQ(query("select count(*), max(depth), max(incomplete) from slice join track t on t.id = "
                  "track_id where slice.name = 'work' group by upid order by 1"),
            "20000,0,0\n20000,0,0\n20001,1,0");
  EXPECT_EQ(query("select count(*), max(incomplete) from slice where name = 'around fork'"), "1,0");
  EXPECT_EQ(query("select name from stats union all select reason from loss"), "");
}

TEST_F(Hazard, ForkWhileAnotherThreadWrites) {
  output_of("weft record -- scenario forks_while_busy 50");
  EXPECT_EQ(query("select count(*), count(distinct track_id) from slice where name = 'work'"),
            "500,50");
  EXPECT_EQ(query("select name from stats"), "");
}

TEST_F(Hazard, Exec) {
  output_of("weft record -- scenario execs");
  EXPECT_EQ(query("select p.name, t.name from process p join thread t using (upid)"), "tour,tour");
  EXPECT_EQ(query("select name, depth, incomplete from slice limit 2"),
            "before exec,0,1\nload,0,0");
}

TEST_F(Hazard, SignalHandlersAreKeptOrCounted) {
  const std::string written = output_of("weft record -- scenario signals 500000");
  EXPECT_EQ(
      query("select (select count(*) from slice) + (select ifnull(sum(events), 0) from loss)"),
      written);
  EXPECT_EQ(query("select count(*), sum(int_value), max(incomplete) from slice join args using "
                  "(arg_set_id)"),
            "500000,124999750000,0");
  EXPECT_EQ(query("select name from stats union all select reason from loss where reason != "
                  "'signal_handler'"),
            "");
}

TEST_F(Hazard, DlcloseOfTheSharedLibrary) {
  EXPECT_EQ(
      output_of("weft record -- plugin_host " WEFT_BINARY_DIR "/tests/libshared_plugin.so 50"),
      "1");
  EXPECT_EQ(query("select name, count(*) from slice"), "work,50");
}

TEST_F(Hazard, DlcloseOfTheStaticLibraryLeavesNoBuffer) {
  EXPECT_EQ(output_of("weft record --buffer 64K -- plugin_host " WEFT_BINARY_DIR
                      "/tests/libstatic_plugin.so 50"),
            "0");
  EXPECT_EQ(query("select name, count(*), (select count(*) from process) from slice"), "work,50,1");
}

TEST_F(Hazard, TwoCopiesOfTheLibraryShareAThread) {
  output_of("PLUGIN=" WEFT_BINARY_DIR
            "/tests/libstatic_plugin.so weft record -- scenario two_copies");
  EXPECT_EQ(query("select name, depth, number from slice join frame on frame.id = frame_id"),
            "host,0,5\nwork,1,5");
}

TEST_F(Hazard, TenThousandShortThreads) {
  for (const char* mode : {"stream", "ring", "fill"}) {
    output_of(fmt::format("weft record --mode {} -- scenario short_threads 10000 20", mode));
    EXPECT_EQ(query("select count(*), count(distinct track_id), max(incomplete) from slice"),
              "10000,10000,0")
        << mode;
    EXPECT_EQ(query("select count(*) from instant where track_id in (select track_id from slice)"),
              "500")
        << mode;
    EXPECT_EQ(query("select name from stats union all select reason from loss"), "") << mode;
  }
}

TEST_F(Hazard, ThreeHundredKillsLoseNoPublishedEvent) {
  output_of("weft record --buffer 128M -- scenario kills 300 >ended");
  EXPECT_EQ(std::ranges::count(read("ended"), '\n'), 300);
  // Each scope that had ended is there, with its number, and at most the next one besides.
  const std::string rows = output_of("sed 's/.*/(&)/' ended | paste -sd,");
  EXPECT_EQ(
      query("with told(pid, ended) as (values " + rows +
            "), "
            "found as (select pid, count(*) begun, sum(not incomplete) whole, sum(int_value) total "
            "from slice join args using (arg_set_id) join track t on t.id = track_id join process "
            "using (upid) group by pid) "
            "select count(*) from told left join found using (pid) where ifnull(whole, 0) >= ended "
            "and ifnull(begun, 0) <= ended + 1 and ifnull(total = begun * (begun - 1) / 2, 1)"),
      "300");
  EXPECT_EQ(query("select name from stats where name != 'begin_without_end' union all select "
                  "reason from loss"),
            "");
}

TEST_F(Hazard, KeepsErrnoAndHoldsNoDescriptorOrThread) {
  EXPECT_EQ(output_of("weft record -- scenario footprint"), output_of("scenario footprint"));
  EXPECT_EQ(query("select count(*) from slice"), "4000");
}

// A sanitizer's runtime makes calls of its own.
#ifndef __SANITIZE_ADDRESS__
#ifndef __SANITIZE_THREAD__
TEST_F(Hazard, NoSystemCallAfterTheFirstEvent) {
  output_of("weft record -- scenario no_system_calls");
  EXPECT_EQ(query("select count(*), (select count(*) from log, task, frame) from slice"),
            "20000,1");
}
#endif
#endif

}  // namespace
}  // namespace weft::test
