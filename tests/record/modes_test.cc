#include <fmt/core.h>

#include "base/units.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using Modes = ShellTest;

constexpr const char* kKeptPlusLost =
    "select (select count(*) from slice) + (select count(*) from instant) + (select sum(events) "
    "from loss)";

TEST_F(Modes, OverloadIsCountedExactly) {
  // With 8 threads, some never get one of the 4 slots.
  for (const char* options : {"--mode stream --buffer 64K", "--mode fill --buffer 64K",
                              "--mode stream --buffer 256K", "--mode fill --buffer 1M"}) {
    const Outcome outcome = run(fmt::format("weft record {} -- scenario flood 8 100000", options));
    EXPECT_EQ(query(kKeptPlusLost), "2400000") << options;
    EXPECT_EQ(query("select distinct reason from loss union all select name from stats"),
              "buffer_full")
        << options;
    EXPECT_TRUE(contains(
        outcome.err,
        "lost " + format_count(std::stoull(query("select sum(events) from loss")), "event")));
    EXPECT_TRUE(contains(outcome.err, "try --buffer"));
  }
}

TEST_F(Modes, StreamCarriesMoreThanItsBuffer) {
  output_of("weft record --buffer 1M -- scenario paced 100000 20000 2000");
  EXPECT_EQ(query("select count(*) > 50000, count(*) + (select ifnull(sum(events), 0) from loss) "
                  "from slice where name = 'step'"),
            "1,100000");
}

TEST_F(Modes, FillKeepsTheFirstEvents) {
  output_of("weft record --mode fill --buffer 256K -- scenario paced 100000");
  EXPECT_EQ(
      query("select min(int_value), max(int_value) + 1 = count(*), count(*) > 10000 from args"),
      "0,1,1");
  EXPECT_EQ(query("select incomplete from slice where name = 'main'"), "0");
  EXPECT_EQ(query("select min(ts) > (select max(ts) from slice), source from loss"),
            "1,thread scenario");
}

TEST_F(Modes, RingKeepsTheLastEventsAndTheScopesAroundThem) {
  EXPECT_TRUE(contains(run("weft record --mode RING --buffer 256k -- scenario paced 100000").err,
                       "the ring overwrote"));
  EXPECT_EQ(query("select max(int_value), max(int_value) - min(int_value) + 1 = count(*), count(*) "
                  "between 9000 and 11000 from args"),
            "99999,1,1");
  EXPECT_EQ(query("select distinct name, depth, incomplete from slice"), "main,0,0\nstep,1,0");
  EXPECT_EQ(
      query("select reason, events, ts + dur <= (select ts from slice where id = 2) from loss"),
      "overwritten,,1");
}

TEST_F(Modes, ARunWhoseFinishWasOverwrittenDoesNotKeepItsEngineBusy) {
  output_of("weft record --mode ring --buffer 512K -- scenario relay");
  EXPECT_EQ(query("select count(*) > 80, sum(dur) from task_run where incomplete"), "1,0");
}

TEST_F(Modes, ARingThatIsStoppedWhileItIsWrittenIsSound) {
  output_of("weft record --mode ring --buffer 128K --duration 1s -- scenario flood 3 10000000000");
  EXPECT_EQ(query("select distinct name, depth from slice order by 2"), "outer,0\ninner,1");
  EXPECT_EQ(
      query(
          "select name from stats where name not in ('scope_begin_missing', 'begin_without_end')"),
      "");
}

TEST_F(Modes, ASlowThreadsEventsAreSavedOnceEach) {
  output_of("weft record -- scenario paced 250 10000 1");
  EXPECT_EQ(query("select count(*), sum(int_value), min(depth), count(frame_id), max(incomplete) "
                  "from slice join args using (arg_set_id)"),
            "250,31125,1,250,0");
  EXPECT_EQ(query("select name from stats union all select reason from loss"), "");
}

class Filters : public ShellTest {
 protected:
  /// The events and logs that are kept. Also checks that no other's arguments were evaluated.
  std::string kept(const std::string& options) const {
    const std::string evaluated = output_of("weft record " + options + " -- scenario categories");
    const std::string names =
        "(select name from instant union all select source || '.' || level from log)";
    EXPECT_EQ(query("select count(*) from " + names), evaluated);
    return query("select '=' || ifnull(group_concat(name, ' '), '') from " + names).substr(1);
  }
};

TEST_F(Filters, ByCategoryAndEvent) {
  EXPECT_EQ(kept(""), "conv1 conv2 ops::pool read app.info net.error");
  EXPECT_EQ(kept("--enable dnn"), "conv1 conv2 ops::pool");
  EXPECT_EQ(kept("--enable 'dnn:conv*, i?'"), "conv1 conv2 read");
  EXPECT_EQ(kept("--disable 'conv[2-9]' --disable ops::pool,app"), "conv1 read net.error");
  EXPECT_EQ(kept("--enable dnn --disable 'conv*' --enable '*2'"), "conv2 ops::pool");
  EXPECT_EQ(kept("--enable '[!do]*:*' --disable 'io:read'"), "app.info net.error");
  EXPECT_EQ(kept("--disable '*'"), "");
}

TEST_F(Filters, LogLevelsBySource) {
  EXPECT_EQ(kept("--enable app,net --log-level DEBUG"), "app.debug app.info net.debug net.error");
  EXPECT_EQ(kept("--enable app,net --log-level 'n* = debug' --log-level warn"),
            "net.debug net.error");
  EXPECT_EQ(kept("--enable app,net --log-level net=off,app=verbose"), "app.debug app.info");
}

TEST_F(Filters, PointsOutAPatternThatMatchedNothing) {
  const Outcome outcome =
      run("weft record --enable dnn,dmm --log-level nett=debug -- scenario categories");
  EXPECT_TRUE(contains(outcome.err, "\"dmm\" matched no category or event"));
  EXPECT_TRUE(contains(outcome.err, "\"nett\" matched no log source"));
  EXPECT_FALSE(contains(outcome.err, "\"dnn\""));
}

}  // namespace
}  // namespace weft::test
