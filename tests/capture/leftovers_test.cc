// Nothing is left behind: --set, `weft recover` and `weft doctor`.
#include <fmt/core.h>

#include "capture/capture_test.h"
#include "capture/switches.h"

namespace weft::test {
namespace {

class Leftovers : public CaptureTest {
 protected:
  Leftovers() { write("switch", "0\n"); }

  /// The names of the ftrace instances of one recorder, whose pid is in the file "pid".
  std::string instances() const {
    return output_of(
        "mkdir -p tracefs; unshare -m sh -c 'mount -t tracefs tracefs tracefs; ls "
        "tracefs/instances' | "
        "{ grep -c \"^weft-$(cat pid)-\" || true; }");
  }
};

TEST_F(Leftovers, SwitchesAreSetInOrderAndRestoredAfterAnyExit) {
  write("choice", "[Debug]\nx=1");
  EXPECT_EQ(
      output_of(
          "weft record --set switch=1 --set choice=never --set switch=a=b -- cat switch choice"),
      "a=b\nnever");
  EXPECT_EQ(read("switch") + read("choice"), "0\n[Debug]\nx=1");
  EXPECT_EQ(value_to_write("always [madvise] never\n"), "madvise\n");

  for (const char* rest :
       {"-- no-such-command", "-- steps signal:11", "--set no/such=1 -- true",
        "-o /dev/full -- true", "-- sh -c 'kill -TERM $PPID; exec sleep 60'",
        "-- sh -c 'kill -HUP $PPID; exec sleep 60'", "-- sh -c 'kill -USR1 $PPID; exec sleep 60'",
        "-- sh -c 'kill -ALRM $PPID; exec sleep 60'"}) {
    EXPECT_NE(run(fmt::format("weft record --set switch=1 {}", rest)).status, 0) << rest;
    EXPECT_EQ(read("switch"), "0\n") << rest;
    expect_nothing_left();
  }
}

TEST_F(Leftovers, TheLedgerOfARecorderKilledBeforeItsFirstNoteIsRemoved) {
  output_of("install -m 600 /dev/null $WEFT_RUNTIME_DIR/weft-$EUID-new.ledger; weft recover");
  expect_nothing_left();
}

TEST_F(Leftovers, ASwitchThatCannotBeSetKeepsTheCommandFromStarting) {
  const Outcome outcome = run("weft record --set no/such=1 -- touch ran");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_EQ(outcome.err, "weft: --set: cannot open no/such: No such file or directory\n");
  EXPECT_EQ(output_of("ls"), "switch");
}

TEST_F(Leftovers, TwoRecordingsShareNeitherASwitchNorAnOutput) {
  const Outcome outcome =
      run("weft record --set switch=1 -- steps touch:ready idle:stop 2>/dev/null & await 'test -e "
          "ready'\n"
          "weft record -o b.weft --set ./switch=2 -- true; weft record -o ./trace.weft -- true; "
          "touch stop; wait");
  EXPECT_TRUE(contains(outcome.err, "./switch is set by another recording"));
  EXPECT_TRUE(contains(outcome.err, "is recording to ./trace.weft already"));
  EXPECT_EQ(read("switch"), "0\n");
}

TEST_F(Leftovers, ASwitchThatCannotBeRestoredIsAFailure) {
  const Outcome outcome = run("weft record --set switch=1 -- rm switch");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_TRUE(contains(outcome.err, "could not restore "));
  EXPECT_EQ(files(), "trace.weft");
}

TEST_F(Leftovers, WhatARingsRecorderHeldIsALoss) {
  output_of(
      "weft record --mode ring -- sh -ec 'steps frames:100; sleep 0.5; steps frames:5 touch:ready "
      "idle:stop' &\n"
      "await 'test -e ready && [ $(ls $WEFT_RUNTIME_DIR/*/*/*.buffer | wc -l) = 1 ]'\n"
      "kill -KILL $!; wait $! || true; weft recover; touch stop");
  EXPECT_EQ(frames("trace-recovered.weft") + " " + flaws("trace-recovered.weft"), "0,4,5 cut");
}

TEST_F(Leftovers, ASwitchThatCannotBeReadNeedsItsValueAfterwards) {
  const std::string user = geteuid() == 0 ? "as 1001 " : "";
  const Outcome outcome =
      run(with_users("chmod 222 switch; " + user + "weft record --set switch=1 -- true"));
  EXPECT_TRUE(contains(outcome.err, "with --restore switch=VALUE"));
  output_of(with_users(
      user + "weft record --set switch=1 --restore switch=off -- true; chmod 644 switch"));
  EXPECT_EQ(read("switch"), "off\n");
}

TEST_F(Leftovers, RecoverRescuesEveryEventOnce) {
  write("trace.weft", "old");
  for (const char* options : {"--flush-period 20ms", "--flush-period 1h", "--mode ring",
                              "--mode fill", "-o trace.pftrace"}) {
    const std::string told = output_of(fmt::format(
        "rm -f ready go done stop *-recovered.weft\n"
        "weft record --set switch=1 {} -- steps frames:5000 frames:50:1000 touch:ready idle:go "
        "frames:100 touch:done idle:stop recording >last &\n"
        "await 'test -e ready'; kill -KILL $!; wait $! || true; touch go; await 'test -e done'\n"
        "cat switch; weft doctor | grep -c 'fix: weft recover'; weft recover; touch stop; await "
        "'test -s last'",
        options));
    EXPECT_TRUE(told.starts_with("1\n1\nrestored ")) << told;
    EXPECT_EQ(read("switch") + read("last"), "0\n0\n");
    EXPECT_EQ(frames("trace-recovered.weft"), "0,5149,5150") << options;
    EXPECT_EQ(flaws("trace-recovered.weft"), "") << options;
    EXPECT_EQ(output_of("echo trace*"), "trace-recovered.weft trace.weft");
    EXPECT_EQ(read("trace.weft"), "old");
    expect_nothing_left();
  }
  EXPECT_EQ(output_of("weft recover"), "nothing to recover");
}

TEST_F(Leftovers, AKillAtAnyMomentLosesAndRepeatsNothing) {
  for (int round = 0; round < 12; ++round) {
    output_of(
        fmt::format("rm -f ready done *.weft; weft record --flush-period 1ms -- steps touch:ready "
                    "$(yes frames:2000 sleep:1 | head -40) touch:done &\n"
                    "await 'test -e ready'; sleep 0.0{:02}; kill -KILL $! || true; wait $! || "
                    "true; await 'test -e done'; weft recover",
                    round * 4));
    EXPECT_EQ(query("select count(*), count(distinct int_value) from args", "*.weft"),
              "80000,80000")
        << round;
    EXPECT_EQ(flaws("*.weft"), "") << round;
  }
}

TEST_F(Leftovers, TheNextRunRecoversToo) {
  const Outcome outcome =
      run("WEFT_SYSTEM=1 steps touch:ready until:stop & await 'test -e ready'\n"
          "weft record --set switch=1 2>told & await 'grep -qs recording told'; sleep 0.2; kill "
          "-KILL $!; wait $!\n"
          "weft record --duration 0.3s; touch stop; wait; weft recover");
  EXPECT_TRUE(contains(outcome.err, "trace-recovered.weft"));
  EXPECT_EQ(read("switch"), "0\n");
  EXPECT_EQ(query("select count(*) > 0 from frame", "trace-recovered.weft"), "1");
  EXPECT_EQ(query("select count(*) > 0 from frame"), "1");
  expect_nothing_left();
}

TEST_F(Leftovers, AKilledAgent) {
  const Outcome outcome =
      run("WEFT_OUTPUT=trace.weft steps frames:2 touch:ready idle:stop frames:2 & await 'test -e "
          "ready'\n"
          "kill -KILL $(tr '\\0' '\\n' <$(ls $WEFT_RUNTIME_DIR/*.ledger) | sed -n 's/^p//p'); "
          "touch stop; wait $!; weft recover");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(frames("trace-recovered.weft"), "0,3,4");
  expect_nothing_left();
}

TEST_F(Leftovers, TheFtraceInstanceGoesAndItsEventsStay) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  output_of(
      "weft record --sources sched -- steps touch:ready until:stop & echo $! >pid; await 'test -e "
      "ready'; kill -KILL $!; sleep 0.3; touch stop");
  EXPECT_EQ(instances(), "1");
  EXPECT_TRUE(contains(output_of("weft recover"), "removed the ftrace instance"));
  EXPECT_EQ(instances(), "0");
  EXPECT_EQ(query("select count(*) > 20 from sched where utid = (select begin_utid from frame)",
                  "trace-recovered.weft"),
            "1");
}

using Doctor = CaptureTest;

TEST_F(Doctor, ChecksEachThingAndLeavesNothing) {
  EXPECT_EQ(output_of("weft doctor | grep -v fix: | cut -c10- | cut -d: -f1 | paste -sd,"),
            "kernel,stacks,programs,clock,shared memory,OpenCL adapter,ONNX Runtime "
            "adapter,GStreamer adapter,Python adapter,agent,leftovers");
  expect_nothing_left();
}

TEST_F(Doctor, GivesTheFixForEachFault) {
  const Outcome outcome =
      run("mkdir -m 777 $WEFT_RUNTIME_DIR/weft-user-$(id -u); cp $(which weft) .; ./weft doctor; "
          "WEFT_RUNTIME_DIR=/no/such weft doctor");
  EXPECT_EQ(outcome.status, 1);
  for (const char* part :
       {"BROKEN   programs: ", "fix: sudo rm -r ", "limited  OpenCL adapter: ", "limited  agent: ",
        "BROKEN   shared memory: cannot create a file in /no/such", "fix: sudo mount"}) {
    EXPECT_TRUE(contains(outcome.out, part));
  }
  if (geteuid() == 0) {
    EXPECT_TRUE(contains(output_of(with_users("as 1001 weft doctor | grep -A1 kernel")), "fix: "));
  }
}

}  // namespace
}  // namespace weft::test
