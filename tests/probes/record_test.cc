#include <unistd.h>

#include <algorithm>

#include "support/shell.h"

namespace weft::test {
namespace {

class Probes : public ShellTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(geteuid() == 0, "probes need root");
    // Probes belong to a file, so each test has its own.
    output_of("cp " WEFT_BINARY_DIR "/tests/{callee,callee_alone,libcallee_plugin.so} .");
  }

  /// Each name's slices, as "name:whole/all".
  std::string slices(const std::string& trace = "trace.weft") const {
    return query(
        "select group_concat(line, ' ') from (select name || ':' || sum(not incomplete) || "
        "'/' || count(*) as line from slice group by name order by name)",
        trace);
  }

  Outcome refusal(const std::string& arguments) const {
    Outcome outcome = run("weft record " + arguments);
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    return outcome;
  }

  /// For a script: waits until the file that is being recorded has a row for which `condition`
  /// holds.
  static std::string await_slices(const std::string& condition) {
    return "seen() { [[ $(weft query --csv trace.weft.partial -e \"select " + condition +
           " from slice\" 2>/dev/null | tail -n 1) == 1 ]]; }; await seen\n";
  }
};

TEST_F(Probes, MakeFramesWithTheirSlicesFromTheFirstCall) {
  output_of("weft record --per step --probe 'lea*' --deadline 10s -- ./callee step 5");
  EXPECT_EQ(query("select stream, group_concat(number, ' '), min(deadline_ns), min(status), "
                  "max(status) from frame"),
            "step,0 1 2 3 4,10000000000,ok,ok");
  EXPECT_EQ(
      query("select name, depth, count(*), count(distinct frame_id) from slice group by 1, 2"),
      "leaf,1,10,5\nstep,0,5,5");
  EXPECT_EQ(query("select count(*) from frame_scope"), "5");
  EXPECT_EQ(query("select count(*) from loss"), "0");
}

TEST_F(Probes, FindTheProgramBehindLaunchersAndScripts) {
  write("start.sh", "#!/bin/sh\n\"$(dirname \"$0\")/callee\" step 3\necho done\n");
  for (const std::string command :
       {"env A=1 nice ./callee step 3", "sh -c './callee step 3; true'", "./start.sh"}) {
    output_of("chmod +x start.sh; weft record --probe callee:step -- " + command);
    EXPECT_EQ(slices(), "step:3/3") << command;
  }
}

TEST_F(Probes, CoverNewThreadsAndChildrenOnTheKernelsOwnRows) {
  output_of("weft record --sources sched --per step -- ./callee family 10");
  EXPECT_EQ(query("select count(*), count(distinct utid), count(distinct upid), "
                  "count(nullif(exists(select 1 from sched where sched.utid = thread.utid), 0)), "
                  "sum(status = 'ok') from frame join thread on utid = begin_utid"),
            "20,20,11,20,20");
}

TEST_F(Probes, MakeOnlyTheOutermostCallOfARecursionAFrame) {
  output_of("weft record --per descend -- ./callee descend 3");
  EXPECT_EQ(query("select count(*), max(depth), count(distinct frame_id), (select count(*) from "
                  "frame) from slice"),
            "12,3,3,3");
}

TEST_F(Probes, CountATailCallAsPartOfItsCaller) {
  output_of("weft record --per relay -- ./callee tail 3");
  EXPECT_EQ(query("select count(*) from frame where dur >= 2000000"), "3");
  output_of("weft record --per nap -- ./callee tail 3");
  EXPECT_EQ(query("select count(*) from frame where dur >= 2000000"), "3");
  output_of("weft record --probe relay,nap -- ./callee tail 3");
  EXPECT_EQ(query("select name, depth, count(*) from slice where dur >= 2000000 and not incomplete "
                  "group by 1, 2"),
            "nap,1,3\nrelay,0,3");
}

TEST_F(Probes, SeeReturnsFromAColdPartAndFromWhatAnIfuncChose) {
  output_of(
      "weft record --probe has_cold_part,indirect -- sh -c './callee cold 4; ./callee indirect 2'");
  EXPECT_EQ(slices(), "has_cold_part:4/4 indirect:2/2");
}

TEST_F(Probes, LetExceptionsPassAndEndTheCallsThatTheyLeave) {
  EXPECT_EQ(output_of("weft record --per pass_through --probe fail -- ./callee throw 4"),
            "odd\nodd");
  EXPECT_EQ(slices(), "fail:4/4 pass_through:4/4");
  EXPECT_EQ(query("select count(*) from slice join args using (arg_set_id) where key = 'threw'"),
            "4");
}

TEST_F(Probes, LeaveBacktracesAndCancellationAsTheyWere) {
  for (const std::string scene : {"backtrace", "cancel"}) {
    EXPECT_EQ(output_of("weft record --probe count_callers,hang -- ./callee " + scene),
              output_of("./callee " + scene));
    EXPECT_EQ(query("select count(*) from slice"), "1");
  }
}

TEST_F(Probes, MarkACallThatLongjmpLeftAsIncomplete) {
  output_of("weft record --per jump_out -- ./callee jump 4");
  EXPECT_EQ(query("select group_concat(status, ' ') from frame"), "incomplete ok incomplete ok");
}

TEST_F(Probes, TakeAllOverloadsOrOne) {
  const Outcome all = run("weft record --per Planner::plan -- ./callee names 2");
  EXPECT_TRUE(
      contains(all.err, "takes the calls of nav::Planner::plan(int), nav::Planner::plan(std::"));
  EXPECT_EQ(slices(), "nav::Planner::plan:4/4");
  output_of("weft record --per 'plan(const std::string&)' --probe draw -- ./callee names 2");
  EXPECT_EQ(slices(), "nav::Planner::draw:2/2 nav::Planner::plan:2/2 ui::draw:2/2");
}

TEST_F(Probes, ReachALibraryThatIsLoadedLaterAndSayWhatTheyMissed) {
  output_of(
      "PLUGIN=./libcallee_plugin.so weft record --flush-period 50ms --per plugin_step -- ./callee "
      "plugin &\n" +
      await_slices("count(*) > 0") + "touch go; wait $!");
  EXPECT_EQ(query("select source, ts + dur < (select max(ts) from frame) from loss"),
            "probe of plugin_step,1");
}

TEST_F(Probes, AttachToNewThreadsAndLeaveTheProgramRunningIfKilled) {
  output_of(
      "./callee serve & served=$!\n"
      "started() { [[ $(readlink /proc/$served/exe) == */callee ]]; }; await started\n"
      "weft record --flush-period 50ms --per step -p $served & recorder=$!\n" +
      await_slices("count(distinct track_id) > 2") +
      "kill -9 $recorder; wait $recorder || true; sleep 0.05; touch go; wait $served");
}

TEST_F(Probes, RemoveTheBreakpointsOfAFunctionThatIsCalledTooOften) {
  const Outcome outcome =
      run("timeout 60 weft record --probe leaf,step -- sh -c './callee hot; ./callee step 2'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "switched off the probe of leaf"));
  EXPECT_FALSE(contains(outcome.err, "none lost"));
  EXPECT_EQ(query("select value from stats where name = 'probe_switched_off'"), "1");
  EXPECT_EQ(query("select count(*) from loss where source = 'probe of leaf'"), "1");
}

TEST_F(Probes, BlameAHotProbeAndNotTheBufferThatItFilled) {
  const Outcome outcome =
      run("timeout 60 weft record --sources none --stacks off --probe leaf -- sh -c "
          "'kill -STOP $PPID; ./callee step 15000; kill -CONT $PPID'");
  EXPECT_TRUE(contains(outcome.err, "switched off the probe of leaf"));
  EXPECT_FALSE(contains(outcome.err, "--kernel-buffer"));
  EXPECT_EQ(query("select distinct source from loss order by 1"), "probe of leaf\nprobes");
}

TEST_F(Probes, ComeBackAfterAWriterThatChangedNothing) {
  output_of(
      "PLUGIN=./libcallee_plugin.so weft record --flush-period 50ms --per plugin_step -- "
      "./callee plugin 1 ./libcallee_plugin.so 2>said &\n" +
      await_slices("count(*) > 0") + ": >>libcallee_plugin.so; touch libcallee_plugin.so\n" +
      await_slices("max(ts) > (select max(ts + dur) from loss)") + "touch go; wait $!");
  EXPECT_EQ(query("select distinct source, ts > (select min(ts) from frame) from loss"),
            "probe of plugin_step,1");
}

TEST_F(Probes, SayThatTheyStayOffInAFileThatWasChanged) {
  output_of(
      "PLUGIN=./libcallee_plugin.so weft record --flush-period 50ms --per plugin_step -- "
      "./callee plugin 1 ./libcallee_plugin.so 2>said &\n" +
      await_slices("count(*) > 0") +
      "echo more >>libcallee_plugin.so\n"
      "await 'grep -q \"probes in libcallee_plugin.so stay off\" said'; touch go; wait $!");
  EXPECT_EQ(query("select source, ts >= (select max(ts) from frame) from loss"),
            "probe of plugin_step,1");
}

TEST_F(Probes, AreNotDoubledInAFileThatWasTouched) {
  output_of(
      "weft record --flush-period 50ms --per step -- sh -c './callee step; touch callee; exec "
      "./callee serve' &\n" +
      await_slices("count(*) > 20") + "touch go; wait $!");
  EXPECT_EQ(query("select count(*) from frame where status != 'ok'"), "0");
}

TEST_F(Probes, MakeFramesOfAnAttachedProcess) {
  output_of(
      "./callee serve & served=$!\n"
      "started() { [[ $(readlink /proc/$served/exe) == */callee ]]; }; await started\n"
      "weft record --flush-period 50ms --per step -p $served & recorder=$!\n" +
      await_slices("count(*) > 2") + "touch go; wait $served; wait $recorder");
  EXPECT_EQ(query("select distinct stream, status from frame"), "step,ok");
}

TEST_F(Probes, NameTheLibraryThatTheyTookForAStrippedProgram) {
  const Outcome outcome = run("strip callee; weft record --per step -- ./callee step");
  EXPECT_TRUE(contains(outcome.err, "step in libc.so.6 was never called"));
  EXPECT_TRUE(contains(outcome.err, "callee is stripped: use a build with symbols"));
}

TEST_F(Probes, PairNoCallAcrossLostRecords) {
  output_of(
      "weft record --kernel-buffer 64K --per step --probe leaf -- sh -c "
      "'kill -STOP $PPID; ./callee step 1500; kill -CONT $PPID; ./callee step 100'");
  EXPECT_EQ(query("select count(*) > 0 from loss where reason = 'kernel_overrun'"), "1");
  EXPECT_EQ(query("select distinct count(*) from slice join frame on frame.id = frame_id "
                  "where status = 'ok' group by frame_id"),
            "3");
}

TEST_F(Probes, AreTakenOutOfOtherProcessesThatHitThem) {
  output_of("weft record --flush-period 50ms --per leaf -- ./callee serve & recorder=$!\n" +
            await_slices("count(*) > 0") + "timeout 60 ./callee hot; touch go; wait $recorder");
  EXPECT_EQ(query("select count(distinct upid) from frame join thread on utid = begin_utid"), "1");
  EXPECT_EQ(query("select count(*) from stats where name = 'probe_switched_off'"), "0");
}

TEST_F(Probes, DoNotCorruptAProgramThatOverwritesTheProbedOne) {
  EXPECT_EQ(output_of("cp callee app; weft record --probe 'app:*' -- "
                      "sh -c './app step; cp /bin/echo app; ./app intact'"),
            "intact");
}

TEST_F(Probes, KeepASnapshotOfAFrameThatNeverEnds) {
  output_of(
      "weft record --per hang --deadline 1ms --trigger deadline -- ./callee hang 2>said &\n"
      "await 'grep -q kept said'; cp trace*1.weft kept.weft; touch go; wait $!");
  EXPECT_TRUE(contains(read("said"), "frame 0 of hang missed its deadline and has not ended"));
  EXPECT_EQ(query("select stream, status from frame", "kept.weft"), "hang,incomplete");
}

TEST_F(Probes, KeepASnapshotOfALateFrame) {
  const Outcome outcome =
      run("weft record --per nap --deadline 1ms --trigger deadline -- ./callee tail");
  EXPECT_TRUE(contains(outcome.err, "frame 0 of nap missed its deadline"));
}

TEST_F(Probes, ShowACallInAWindowThatHoldsNeitherOfItsEnds) {
  output_of("weft record --flush-period 20ms --per hang -- ./callee hang &\n" +
            await_slices("max(dur) > 6e8") + "touch go; wait $!");
  const std::string from =
      query("select (ts + dur / 2 - (select origin_ts from trace_bounds)) / 1000000 from slice");
  EXPECT_EQ(output_of("weft query --csv trace.weft --from " + from + "ms --to $((" + from +
                      " + 10))ms -e 'select stream, number from frame' | tail -n +2"),
            "hang,0");
}

TEST_F(Probes, RefuseWhatCannotBeMeantBeforeTheProgramRuns) {
  EXPECT_TRUE(contains(
      refusal("--per rebiuld_tree -- nice ./callee_alone").err,
      "no function rebiuld_tree in callee_alone or its libraries; did you mean rebuild_tree?"));
  EXPECT_TRUE(contains(refusal("--per draw -- ./callee backtrace").err,
                       "ambiguous: it may be nav::Planner::draw, ui::draw"));
  EXPECT_TRUE(contains(refusal("--per always_folded -- ./callee_alone").err,
                       "is only inlined in callee_alone"));
  EXPECT_TRUE(contains(refusal("--probe '*' -- ./callee_alone").err, "as in callee_alone:*"));
  output_of("strip callee_alone");
  EXPECT_TRUE(
      contains(refusal("--per rebuild_tree -- ./callee_alone").err, "callee_alone is stripped"));
}

TEST_F(Probes, WarnOfAnUnknownFunctionThatALibraryMayStillBring) {
  const Outcome outcome = run("weft record --per descent -- ./callee step");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "did you mean descend?"));
}

TEST_F(Probes, SayThatTheyNeedRoot) {
  const Outcome outcome =
      run("cp $(which weft) .; chmod 777 .\n"
          "setpriv --reuid 65534 --regid 65534 --clear-groups ./weft record --per step -- ./callee "
          "backtrace");
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, "run as root"));
}

}  // namespace
}  // namespace weft::test
