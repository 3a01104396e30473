// `weft record --deadline`, on live programs.
#include <gtest/gtest.h>
#include <unistd.h>

#include "format/control.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using Deadline = ShellTest;

TEST_F(Deadline, GoesToAStreamThatHasNone) {
  const Outcome outcome =
      run("weft record -o t.weft --deadline 33.333333ms --trigger deadline -- marked_loop");
  EXPECT_TRUE(contains(outcome.err, "kept t-001.weft: frame "));
  EXPECT_FALSE(contains(outcome.err, "nothing to watch"));
  EXPECT_EQ(query("select deadline_ns, status from frame where number = 5", "t.weft"),
            "33333333,missed");
  EXPECT_TRUE(contains(output_of("weft summary t.weft"), "missed the 33.3 ms deadline"));
}

TEST_F(Deadline, LeavesAStreamsOwnAlone) {
  output_of("weft record -o t.weft --deadline 1ms --trigger deadline -- marked_loop 60000");
  EXPECT_EQ(query("select distinct deadline_ns, status from frame", "t.weft"), "60000000000,ok");
  EXPECT_EQ(output_of("ls *.weft"), "t.weft");
}

TEST_F(Deadline, ATriggerWithNothingToWatchSaysSo) {
  EXPECT_TRUE(contains(run("weft record --trigger deadline -- marked_loop").err,
                       "no stream has a deadline; give one, as in --deadline 33ms\n"));
  EXPECT_TRUE(contains(run("weft record --trigger deadline --deadline 1ms -- true").err,
                       "has had nothing to watch"));
  EXPECT_FALSE(contains(run("weft record --trigger deadline -- marked_loop 60000").err,
                        "has had nothing to watch"));
}

// With wake-ups, a sleep has its length however late the thread runs.
TEST_F(Deadline, FiresForALoopWithNoMarks) {
  WEFT_REQUIRE(geteuid() == 0, "wake-ups need root");
  const Outcome outcome =
      run("weft record -o t.weft --sources sched,lifetimes --deadline 290ms --trigger deadline -- "
          "plain_loop");
  EXPECT_TRUE(contains(outcome.err, "kept t-001.weft: thread plain_loop missed its deadline by"));
  EXPECT_EQ(output_of("weft explain t-001.weft --json | jq -c '[.unit, (.streams[0] | .name, "
                      ".deadline_ns, .missed > 0)]'"),
            R"(["wake_up","plain_loop",290000000,true])");
}

TEST(DeadlineOrders, HoldShortOnesExactlyAndLongOnesToTheMillisecond) {
  format::Orders orders{};
  for (const uint64_t ns : {0ULL, 1ULL, 16'666'667ULL, 2'147'483'647ULL, 3'600'001'000'000ULL}) {
    orders.set_default_deadline(ns);
    EXPECT_EQ(orders.default_deadline_ns(), ns);
  }
}

}  // namespace
}  // namespace weft::test
