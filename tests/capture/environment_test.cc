// Programs that capture themselves: by their environment, or from code.
#include <fmt/core.h>

#include <algorithm>

#include "capture/capture_test.h"

namespace weft::test {
namespace {

using OwnCapture = CaptureTest;

TEST_F(OwnCapture, WithNoVariableNothingIsMade) {
  const Outcome outcome =
      run("WEFT_OUTPUT= WEFT_SYSTEM=0 steps frames:1 trigger:x snapshot rotate stop; ls");
  EXPECT_EQ(outcome.out + outcome.err, "0\n0\n0\n");
  expect_nothing_left();
}

TEST_F(OwnCapture, TheFileIsCompleteWhenTheProgramExits) {
  const Outcome outcome =
      run("WEFT_OUTPUT='my run.weft' scenario flood 2 1000; cp 'my run.weft' trace.weft; ls "
          "$WEFT_RUNTIME_DIR");
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, "weft: wrote my run.weft"));
  EXPECT_EQ(query("select count(*) from slice"), "4000");
  EXPECT_EQ(flaws(), "");
}

TEST_F(OwnCapture, OpenClIsRecordedToo) {
  output_of("WEFT_OUTPUT=trace.weft infer --frame-count 3 --fps 0");
  EXPECT_EQ(query("select count(*) from task where frame_id is not null"), "60");
}

TEST_F(OwnCapture, TheAgentIsStaticAndHoldsNothingOfTheProgram) {
  if (std::string_view(WEFT_SANITIZER).empty()) {
    EXPECT_EQ(output_of("readelf -d $(which weft-agent) | sed -n /NEEDED/p"), "");
  }
  output_of(
      "WEFT_OUTPUT=trace.weft steps touch:started idle:stop 7>secret >log 2>&1 & await 'test -e "
      "started'\n"
      "agent=$(tr '\\0' '\\n' <$(ls $WEFT_RUNTIME_DIR/*.ledger) | sed -n 's/^p//p')\n"
      "ls -l /proc/$agent/fd >descriptors; cat /proc/$!/task/*/children >children\n"
      "ps -o sid= -p $agent,$! | uniq | wc -l >sessions\n"
      "touch stop; wait $!");
  EXPECT_FALSE(contains(read("descriptors"), "secret"));
  EXPECT_FALSE(contains(read("descriptors"), "/log"));
  EXPECT_FALSE(contains(read("descriptors"), "pipe"));
  EXPECT_EQ(read("children"), "");
  EXPECT_EQ(read("sessions"), "2\n");
}

TEST_F(OwnCapture, TheAgentOutlivesACrash) {
  run("WEFT_OUTPUT=trace.weft WEFT_OPTIONS='--sources none --trigger crash' steps frames:5 "
      "signal:9; await 'test -e trace.weft'");
  EXPECT_EQ(frames(), "0,4,5");
  EXPECT_EQ(frames("trace-001.weft"), "0,4,5");
  output_of("await '[ -z \"$(ls $WEFT_RUNTIME_DIR)\" ]'");
}

TEST_F(OwnCapture, ExitDoesNotWaitForAnAgentThatHangs) {
  const Outcome outcome = run(
      "WEFT_OUTPUT=trace.weft steps frames:2 touch:started idle:stop & await 'test -e started'\n"
      "agent=$(tr '\\0' '\\n' <$(ls $WEFT_RUNTIME_DIR/*.ledger) | sed -n 's/^p//p')\n"
      "kill -STOP $agent; touch stop; wait $!; echo $?; kill -CONT $agent; await 'test -e "
      "trace.weft'");
  EXPECT_EQ(outcome.out, "0\n");
  EXPECT_TRUE(contains(outcome.err, "still writing"));
  EXPECT_EQ(frames(), "0,1,2");
}

TEST_F(OwnCapture, ChildrenDaemonsAndExecShareTheFile) {
  output_of(
      "WEFT_OUTPUT=trace.weft steps mark:a 'shell:cd /; tour' exec mark:b daemon sleep:700 mark:c; "
      "await 'test -e trace.weft'");
  EXPECT_EQ(
      query(
          "select group_concat(name, '') from instant where category = 'app' and length(name) = 1"),
      "abc");
  EXPECT_EQ(query("select count(*), (select count(*) from task) from process"), "3,4");
}

TEST_F(OwnCapture, ProgramsThatNameOneOutputShareIt) {
  output_of(
      "export WEFT_OUTPUT=trace.weft; steps mark:a touch:a idle:b & steps mark:b touch:b idle:a; "
      "wait; await 'test -e trace.weft'");
  EXPECT_EQ(query("select name from instant order by 1"), "a\nb");
  EXPECT_EQ(files(), "trace.weft");
}

TEST_F(OwnCapture, AnErrorIsOneLineAndTheProgramRunsOn) {
  write("bad.cfg", "buffers {\n fill_policy: RING\n}");
  for (const auto& [variable, message] :
       {std::pair{"WEFT_CONFIG=bad.cfg", "bad.cfg:2: fill_policy"},
        {"WEFT_OUTPUT=no/such.weft", "cannot write no/such.weft"},
        {"WEFT_OUTPUT=x.doc", "names no format"}}) {
    const Outcome outcome = run(fmt::format("{} steps recording", variable));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "0\n");
    EXPECT_TRUE(contains(outcome.err, message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
  expect_nothing_left();
}

TEST_F(OwnCapture, WeftRecordOutranksIt) {
  output_of("WEFT_OUTPUT=own.weft WEFT_SYSTEM=1 weft record -- steps frames:2");
  EXPECT_EQ(files(), "trace.weft");
  EXPECT_EQ(frames(), "0,1,2");
}

TEST_F(OwnCapture, WithNoAgentARingFileIsLeft) {
  const Outcome outcome =
      run("WEFT_AGENT=/no/such WEFT_OUTPUT=run.pftrace steps frames:100000 log:last signal:9");
  EXPECT_TRUE(contains(outcome.err,
                       "weft: found no weft-agent at WEFT_AGENT, so only the newest events are "
                       "kept, in run.weft\n"));
  EXPECT_EQ(query("select max(number), max(number) - min(number) + 1 = count(*), count(*) > 30000 "
                  "from frame",
                  "run.weft"),
            "99999,1,1");
  EXPECT_EQ(query("select message, (select reason from loss) from log", "run.weft"),
            "last,overwritten");
  EXPECT_TRUE(contains(run("head -c 900000 run.weft >cut.weft; weft summary cut.weft").err,
                       "cut.weft is a buffer that is cut short"));
}

using Code = CaptureTest;

TEST_F(Code, StartAndStopMakeAFileEachTime) {
  EXPECT_EQ(output_of("steps frames:2 start:a.weft frames:3 stop 'shell:test -e a.weft' "
                      "frames:1000 start:b.weft thread:4000 frames:1 stop "
                      "frames:1 start frames:1"),
            "1\n1\n1\n1\n1");
  EXPECT_EQ(frames("a.weft"), "2,4,3");
  EXPECT_EQ(frames("b.weft"), "1005,5005,4001");
  EXPECT_EQ(frames(), "5007,5007,1");
  for (const char* trace : {"a.weft", "b.weft", "trace.weft"}) EXPECT_EQ(flaws(trace), "") << trace;
  expect_nothing_left();
}

TEST_F(Code, TheAgentIsNoChildOfAProgramThatAdoptsOrphans) {
  EXPECT_EQ(output_of("steps adopt start reap stop"), "1\n1");
}

TEST_F(Code, AStartThatFailsSaysSo) {
  const Outcome outcome = run("steps start:no/such.weft frames:1 stop start:a.weft frames:1 stop");
  EXPECT_EQ(outcome.out, "0\n0\n1\n1\n");
  EXPECT_TRUE(contains(outcome.err, "cannot write no/such.weft"));
  EXPECT_EQ(frames("a.weft"), "1,1,1");
}

TEST_F(Code, UnderARecorderTheyPauseAndResume) {
  output_of("weft record -- steps mark:a stop mark:b frames:1 start:own.weft mark:c");
  EXPECT_EQ(query("select group_concat(name, ''), (select count(*) from frame) from instant"),
            "ac,0");
  output_of("weft record --start-on call -- steps mark:a start mark:b stop mark:c start mark:d");
  EXPECT_EQ(query("select group_concat(name, '') from instant"), "bd");
  EXPECT_EQ(files(), "trace.weft");
}

TEST_F(Code, ASnapshotCopiesAndARotationMoves) {
  for (const char* mode : {"stream", "ring", "fill"}) {
    EXPECT_EQ(output_of(fmt::format("rm -f *.weft; weft record --mode {} -- steps frames:500 "
                                    "snapshot frames:500 rotate frames:500",
                                    mode)),
              "1\n2");
    EXPECT_EQ(frames("trace-001.weft"), "0,499,500") << mode;
    EXPECT_EQ(frames("trace-002.weft"), "0,999,1000") << mode;
    EXPECT_EQ(frames(), "1000,1499,500") << mode;
    for (const char* traces : {"trace-001.weft", "trace.weft", "trace-002.weft trace.weft"}) {
      EXPECT_EQ(flaws(traces), "") << mode << " " << traces;
    }
  }
}

TEST_F(Code, ARotationEmptiesABufferThatFills) {
  output_of(
      "weft record --mode fill --buffer 256K -- steps frames:1200 rotate frames:1200 rotate "
      "frames:1200");
  EXPECT_EQ(frames("trace*.weft"), "0,3599,3600");
}

}  // namespace
}  // namespace weft::test
