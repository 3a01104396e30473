// weft record -p
#include "attach/attach_test.h"

#include <algorithm>

#include "remote/remote_test.h"

namespace weft::test {

INSTANTIATE_TEST_SUITE_P(Attach, AsRootAndUser, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "root" : "user"; });

namespace {

/// `attach PID OPTIONS...` returns once the recording is under way; its pid is then $recorder.
const std::string kAttach = R"sh(
  attach() { rm -f err; weft record -p "$@" 2>err & recorder=$!; await 'grep -qs "^weft: recording .*pid" err'; }
)sh";

TEST_P(AsRootAndUser, ItFollowsChildrenOfBeforeAndAfterUntilTheProgramEnds) {
  record(kAttach + R"sh(
    cp $(which steps) early; cp $(which steps) late; cp $(which steps) other
    ./other idle:over & other=$!
    sh -c './early touch:up idle:go; ./late sleep:20; true' & program=$!
    await 'test -e up'; attach $program; touch go; wait $recorder; touch over; wait $other)sh");
  EXPECT_EQ(subjects_of("trace.weft"), "early late sh");
  EXPECT_EQ(query("select cmdline from process join metadata using (upid) "
                  "where metadata.name = 'attached'"),
            "sh -c ./early touch:up idle:go; ./late sleep:20; true");
  EXPECT_EQ(query("select child.name from process child join metadata on metadata.upid = "
                  "child.parent_upid and metadata.name = 'attached' where child.upid in "
                  "(select upid from thread join sched using (utid)) order by 1"),
            "early\nlate");
  EXPECT_TRUE(contains(read("err"), "and 1 descendant; Ctrl-C ends it\nweft: sh has ended\n"));
}

TEST_P(AsRootAndUser, OnlyItsOwnFamilyGivesEvents) {
  record(kAttach + R"sh(
    export WEFT_SYSTEM=1
    steps touch:a idle:go mark:other touch:c idle:over & other=$!
    steps touch:b idle:go mark:own workers:2 touch:d idle:over & program=$!
    await 'test -e a -a -e b'; attach $program; touch go; await 'test -e c -a -e d'
    kill -TERM $recorder; wait $recorder; kill -0 $program; touch over; wait $program $other)sh");
  EXPECT_EQ(query("select name from instant"), "own");
  EXPECT_EQ(query("select count(*) from frame where begin_utid in (select utid from sched)"), "2");
}

TEST_P(AsRootAndUser, AKilledRecorderLeavesTheProgramAsItWas) {
  // The shell notes any signal that can be caught, such as the SIGCONT that follows a stop.
  EXPECT_EQ(record(kAttach + R"sh(
    mkfifo line; unset WEFT_OPTIONS
    bash -c 'for n in $(seq 31); do trap "echo $n >>signals" $n; done; trap - CHLD
             touch up; read word <line; echo $word' & program=$!
    await 'test -e up && grep -q "State:.S" /proc/$program/status'
    state() { cd /proc/$program; grep -E '^(State|Tracer|SigPnd|ShdPnd|SigIgn|SigCgt|Cpus|Threads)' status; cat maps limits; ls fd; }
    (state) >before; attach $program; (state) >during
    kill -KILL $recorder; wait $recorder || true; (state) >after
    echo unharmed >line; wait $program; weft recover >/dev/null 2>&1
    cmp before during; cmp before after; test ! -e signals)sh"),
            "unharmed");
}

TEST_P(AsRootAndUser, ASnapshotKnowsTheSubjects) {
  record(kAttach + R"sh(
    cp $(which steps) inner
    sh -c 'timeout 99 ./inner touch:up idle:go; true' & program=$!
    await 'test -e up'; attach $program --trigger signal --before 50ms --after 0
    sleep 0.3; kill -USR1 $recorder; await 'grep -q kept err'; touch go; wait $recorder)sh");
  EXPECT_EQ(subjects_of("trace-001.weft"), "inner sh timeout");
  EXPECT_EQ(query("select parent.name, child.cmdline from process child join process parent "
                  "on parent.upid = child.parent_upid where child.name = 'inner'",
                  "trace-001.weft"),
            "timeout,./inner touch:up idle:go");
}

using Attach = AttachTest;

TEST_F(Attach, ADurationEndsItInTheAgentToo) {
  output_of(
      "steps idle:over & weft-agent record -p $! --duration 50ms; kill -0 $!; touch over; wait");
  EXPECT_EQ(query("select name, value from metadata where upid is not null"), "attached,yes");
}

TEST_F(Attach, ACrashKeepsASnapshot) {
  // Its parent never waits, so that any kernel tells how it ended.
  output_of(kAttach + R"sh(
    sh -c 'steps touch:up idle:go signal:9 & echo $! >pid; exec steps idle:over' &
    await 'test -e up -a -s pid'; attach $(<pid) --trigger crash; touch go; wait $recorder
    touch over; wait)sh");
  EXPECT_TRUE(contains(read("err"), "kept trace-001.weft: steps crashed: Killed"));
}

TEST_F(Attach, AnotherProcessWithItsPidIsNotTakenForIt) {
  WEFT_REQUIRE(geteuid() == 0, "it needs a pid namespace");
  write("script", kAttach + R"sh(
    cp $(which steps) heir; steps touch:up idle:go & program=$!
    await 'test -e up'; attach $program; kill -STOP $recorder; touch go; wait $program; sleep 0.03
    echo $((program - 1)) >/proc/sys/kernel/ns_last_pid; ./heir touch:born idle:over &
    test $! = $program; await 'test -e born'; kill -CONT $recorder; wait $recorder; touch over)sh");
  output_of("unshare -pf --mount-proc bash -e script");
  EXPECT_TRUE(contains(read("err"), "steps has ended"));
  EXPECT_EQ(subjects_of("trace.weft"), "steps");
}

TEST_F(Attach, ItSaysWhatNeedsAnotherStart) {
  const auto told = [&](const std::string& program) {
    return output_of("rm -f up; " + program +
                     " sh -c 'touch up; while test -e up; do sleep 0.01; done' & "
                     "await 'test -e up'; weft record -p $! --duration 1ms 2>&1; rm up; wait");
  };
  const std::string preload = "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=";
  EXPECT_TRUE(contains(told(preload + "libOpenCL.so.1"), "sh uses OpenCL, whose events need"));
  EXPECT_FALSE(contains(told(""), "events need"));
  if (std::string_view(WEFT_SANITIZER).empty()) {
    EXPECT_TRUE(contains(told(preload + WEFT_LIBRARY_DIR "/libweft.so"),
                         "sh has libweft, whose events need WEFT_SYSTEM=1"));
  }
}

TEST_F(Attach, BadInputGetsOneLine) {
  const auto expect_line = [&](const std::string& script, int status, std::string_view words) {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script;
    EXPECT_TRUE(contains(outcome.err, words));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(output_of("ls | grep -c weft || true"), "0");
  };
  const std::string until_exit = "rm -f over; trap 'touch over; wait' EXIT; ";
  expect_line("true & wait; weft record -p $!", 125, "there is no process");
  expect_line("exec weft record -p $$", 125, "is this recorder");
  expect_line("weft record -p $$ -- true", 2, "give one of the two");
  expect_line("weft record -p $$ -p $$", 2, "give it once");
  for (const std::string pid : {"0", "camera", "'12 13'", "99999999999"})
    expect_line("weft record -p " + pid, 2, "is no pid");
  expect_line(until_exit +
                  "sh -c 'steps idle:go & echo $! >pid; exec steps touch:go idle:over' & "
                  "await 'grep -qs State:.Z /proc/$(cat pid 2>/dev/null)/status'; "
                  "weft record -p $(<pid)",
              125, "is a zombie");
  expect_line(
      "steps thread:999999999999 & p=$!; trap 'kill $p' EXIT; "
      "await '[ $(ls /proc/$p/task | wc -l) -gt 1 ]'; "
      "weft record -p $(ls /proc/$p/task | grep -vxm1 $p)",
      125, "is a thread of process");
  WEFT_REQUIRE(geteuid() == 0, "it needs a second user");
  expect_line("export other=$$; " + as_user("weft record -p $other") + "; exit $?", 125,
              "is another user's");
}

using AttachOnBoard = RemoteTest;

TEST_F(AttachOnBoard, TheProgramOutlivesTheSession) {
  WEFT_REQUIRE_BOARD();
  networked(R"sh(
    start_board dropbear
    remote -- sh -c "$steps idle:over >/dev/null 2>&1 </dev/null & echo \$!" >pid 2>/dev/null
    remote -p $(<pid) --duration 100ms --sources sched 2>err
    remote -o again.weft -- sh -c "kill -0 $(<pid)" 2>/dev/null; touch over; await_clean_board)sh");
  EXPECT_TRUE(contains(read("err"), ") of steps: "));
  EXPECT_EQ(query("select process.name from process join metadata using (upid) "
                  "where metadata.name = 'attached'"),
            "steps");
}

}  // namespace
}  // namespace weft::test
