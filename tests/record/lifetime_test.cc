// How a recording begins and ends, and what the command notices of it.
#include <fmt/core.h>

#include "support/shell.h"

namespace weft::test {
namespace {

using Lifetime = ShellTest;

// With job control, a background job has its own process group, and does not ignore SIGINT.
constexpr const char* kPrelude = "set -m\n";

TEST_F(Lifetime, EndsByTellingWhatWasWrittenAndWhatIsNext) {
  const Outcome outcome = run("weft record -o 'my run.weft' -- scenario flood 1 1000");
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, "weft: wrote my run.weft ("));
  EXPECT_TRUE(contains(outcome.err, "3,000 events in "));
  EXPECT_TRUE(contains(outcome.err, "none lost\n"));
  EXPECT_TRUE(contains(outcome.err, "weft: next: weft summary 'my run.weft'"));
  EXPECT_EQ(output_of("ls"), "my run.weft");
}

TEST_F(Lifetime, PassesArgumentsStreamsAndStatusThrough) {
  EXPECT_EQ(output_of("echo in | weft record -- sh -c 'cat; printf \"<%s>\" \"$@\"' sh -o '' "
                      "'[a,b]' -- '$x y' --help"),
            "in\n<-o><><[a,b]><--><$x y><--help>");
  EXPECT_EQ(run("weft record -- sh -c 'exit 42'").status, 42);
  EXPECT_EQ(run("weft record -- sh -c 'kill -KILL $$'").status, 137);
  const std::string state = "sh -c 'grep SigBlk /proc/self/status; ls /proc/self/fd; ulimit -n'";
  EXPECT_EQ(output_of("ulimit -Sn 500; weft record -- " + state),
            output_of("ulimit -Sn 500; " + state));
}

TEST_F(Lifetime, SaysWhenNothingWasTraced) {
  EXPECT_TRUE(contains(run("weft record -- true").err, "nothing was recorded"));
  EXPECT_EQ(query("select count(*) from slice"), "0");
}

TEST_F(Lifetime, RecordsChildProcessesAndLeavesNothingBehind) {
  output_of(
      "weft record -- sh -ec 'echo $WEFT_CAPTURE >folder; tour & tour; tour; wait $!'; "
      "test -s folder; test ! -e "
      "$(dirname $(cat folder))");
  EXPECT_EQ(
      query("select count(*), (select count(*) from track where kind = 'engine') from process"),
      "3,1");
  EXPECT_EQ(query("select count(*) from task"), "12");
}

TEST_F(Lifetime, RecordsAChildThatStartsAfterTheCommandHasEnded) {
  output_of("weft record -- sh -c '{ sleep 0.1; tour; } &'");
  EXPECT_EQ(query("select count(*) from task"), "4");
}

TEST_F(Lifetime, RecordsAChildThatDropsItsPrivileges) {
  WEFT_REQUIRE(output_of("id -u") == "0", "needs root");
  output_of("weft record -- scenario drop_privileges");
  EXPECT_EQ(query("select count(*) from slice"), "10");
}

TEST_F(Lifetime, ASignalLeavesACompleteFile) {
  for (const char* kill : {"kill -INT -- -$!", "kill -INT $!", "kill -TERM $!", "kill -HUP $!"}) {
    const Outcome outcome =
        run(fmt::format("{}rm -f started; weft record -- scenario until_stopped & await 'test -e "
                        "started'; {}; wait $!",
                        kPrelude, kill));
    EXPECT_GT(outcome.status, 128) << kill;
    EXPECT_EQ(query("select name, incomplete from slice limit 1"), "main,1") << kill;
    EXPECT_EQ(query("select count(*) from loss"), "0") << kill;
  }
}

TEST_F(Lifetime, CtrlCOnATerminalReachesTheCommandOnce) {
  write("count.sh",
        "trap 'echo >>interrupts' INT; tour; touch started; until test -e trace.weft; do sleep "
        "0.05; done");
  const Outcome outcome =
      run(fmt::format("{}{{ await 'test -e started'; printf '\\3'; await 'test -e trace.weft'; }} "
                      "| script -qec 'exec weft record -- bash count.sh' /dev/null",
                      kPrelude));
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_EQ(read("interrupts"), "\n");
  EXPECT_EQ(query("select count(*), (select count(*) from loss) from task"), "4,0");
}

TEST_F(Lifetime, DurationEndsTheRecordingAndNotTheCommand) {
  EXPECT_EQ(output_of(fmt::format("{}weft record --duration 1s -- scenario until_stopped & await "
                                  "'test -e trace.weft'; touch stop; wait $!",
                                  kPrelude)),
            "not recorded");
  EXPECT_EQ(query("select incomplete, ts + dur > (select max(ts) from slice) from slice where name "
                  "= 'main'"),
            "1,1");
}

TEST_F(Lifetime, AChildThatOutlivesTheCommandIsReportedAndRunsOn) {
  const Outcome outcome =
      run(fmt::format("{}weft record -- sh -c 'scenario until_stopped >told & until test -e "
                      "started; do sleep 0.01; done'; touch stop; await 'test -s told'",
                      kPrelude));
  EXPECT_TRUE(contains(outcome.err, "the command left processes running"));
  EXPECT_EQ(read("told"), "not recorded\n");
}

TEST_F(Lifetime, WritesOtherFormatsByExtension) {
  output_of("weft record -o run.PFTRACE -- tour");
  EXPECT_EQ(output_of("ls"), "run.PFTRACE");
  // Every Perfetto trace begins with the tag of a packet.
  EXPECT_TRUE(read("run.PFTRACE").starts_with('\n'));
  EXPECT_GT(read("run.PFTRACE").size(), 500);
}

TEST_F(Lifetime, WritesToAPipe) {
  output_of("weft record -o /dev/stdout -- tour | cat >trace.weft");
  EXPECT_EQ(query("select count(*) from task"), "4");
}

}  // namespace
}  // namespace weft::test
