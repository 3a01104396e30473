// Real programs under the real recorder. Each scene lasts long enough to have stacks, however it
// is scheduled.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/shell_words.h"
#include "import/weft/block_file.h"
#include "support/shell.h"

namespace weft::test {
namespace {

/// `stacks` has each sample with the names of its own binary's functions and of the kernel's.
constexpr const char* kStacks = R"(
  with recursive path(id, own, kernel) as (
    select null, '', ''
    union all
    select c.id,
           own || iif(b.path glob '*stack_*' and not inlined, '/' || ifnull(function, '?'), ''),
           kernel || iif(is_kernel, '/' || ifnull(function, '?'), '')
    from path join callsite c on c.parent_id is path.id left join binary b on b.id = binary_id),
  stacks as (select s.*, own, kernel from stack_sample s join path on path.id = callsite_id) )";

std::string text_of(const Block& block) {
  BlockDecoder decoder;
  const std::span<const std::byte> raw = decoder.decode(block).value();
  return {reinterpret_cast<const char*>(raw.data()), raw.size()};
}

class LiveStacks : public ShellTest {
 protected:
  void SetUp() override {
    const bool can_sample =
        geteuid() == 0 && run("grep -q 'Seccomp:.0' /proc/self/status && "
                              "[ $(cat /proc/sys/kernel/perf_event_paranoid) = 2 ]")
                                  .status == 0;
    WEFT_REQUIRE(can_sample, "needs root, and perf at its usual setting");
    output_of("cp $(which weft stack_subject) " WEFT_BINARY_DIR
              "/tests/libstack_*.so . && "
              "chmod 777 . ..");
  }

  static std::string as_user(const std::string& script) {
    return "setpriv --reuid 65534 --regid 65534 --clear-groups env -u XDG_RUNTIME_DIR bash -ec " +
           shell_quote(script);
  }
  static std::string recording(const std::string& scenes, const std::string& options = "") {
    return fmt::format("./weft record --sources sched {} -- ./stack_subject {}", options, scenes);
  }

  std::string ask(const std::string& sql, const std::string& trace = "trace.weft") const {
    return query(kStacks + sql, trace);
  }
  /// The commonest stack of the samples for which `condition` holds, and whether it is cut short.
  std::string commonest(const std::string& condition, const std::string& trace = "trace.weft") {
    return ask("select own, incomplete from stacks where " + condition +
                   " group by 1, 2 order by count(*) desc limit 1",
               trace);
  }

  void expect_plan_and_rest() {
    EXPECT_EQ(commonest("kind = 'cpu'"), "/_start/main/plan/solve,0");
    EXPECT_EQ(commonest("kind = 'blocked' and dur > 250e6"), "/_start/main/rest,0");
    EXPECT_EQ(ask("select count(*), state from stacks s join thread_state t using (utid, ts, dur) "
                  "where own glob '*/rest'"),
              "1,S");
  }
};

TEST_F(LiveStacks, RootGetsNamesLinesInlinedCallsAndTheKernel) {
  output_of(recording("plan rest") + " && rm stack_subject");
  expect_plan_and_rest();
  EXPECT_EQ(query("select distinct c.inlined, c.file glob '*burn.h', p.file glob '*subject.c', "
                  "p.line, c.address = p.address from callsite c join callsite p on p.id = "
                  "c.parent_id where c.function = 'burn' and p.function = 'solve'"),
            "1,1,1,21,1");
  EXPECT_TRUE(contains(ask("select kernel from stacks where own glob '*/rest'"), "nanosleep"));
  EXPECT_EQ(query("select count(address) from callsite join binary b on b.id = binary_id "
                  "where is_kernel"),
            "0");
  EXPECT_EQ(query("select distinct period_ns from stack_sample where kind = 'cpu'"), "5780346");
  EXPECT_EQ(query("select distinct p.name from stack_sample join thread using (utid) "
                  "join process p using (upid)"),
            "stack_subject");
  EXPECT_EQ(query("select build_id from binary where path glob '*/stack_subject'"),
            output_of("readelf -n $(which stack_subject) | sed -n 's/.*Build ID: //p'"));
}

TEST_F(LiveStacks, AUserGetsThemWithoutTheKernel) {
  output_of(as_user(recording("plan rest")));
  expect_plan_and_rest();
  EXPECT_EQ(ask("select count(*) from stacks where kernel != ''"), "0");
}

TEST_F(LiveStacks, AUserGetsPageFaultsByTheirNumber) {
  output_of(as_user("taskset -c 0 " + recording("faults")));
  EXPECT_EQ(ask("select count(*) between 9 and 10, count(period_ns), own from stacks "
                "where kernel = '/page_fault'"),
            "1,0,/_start/main/touch_pages");
}

TEST_F(LiveStacks, TheyGoWithTheSchedulerUnlessARateIsGiven) {
  const auto periods = [&](const std::string& options) {
    output_of("weft record " + options + " -- ./stack_subject plan");
    return query(
        "select distinct period_ns, name from stack_sample join thread using (utid) "
        "where kind = 'cpu'");
  };
  EXPECT_EQ(periods("--sources none"), "");
  EXPECT_EQ(periods("--sources sched --stacks off"), "");
  EXPECT_EQ(periods("--sources none --stacks 500"), "1970149,stack_subject");
}

TEST_F(LiveStacks, TheFileHoldsNoStackMemory) {
  for (const bool is_root : {true, false}) {
    output_of("rm -f trace.weft; " +
              (is_root ? recording("secret") : as_user(recording("secret"))));
    EXPECT_EQ(commonest("kind = 'blocked' and dur > 250e6"), "/_start/main/keep_secret/rest,0");
    std::string bytes;
    const File file = File::open(path("trace.weft"), O_RDONLY);
    for (const Block& block : list_blocks(file).blocks) bytes += text_of(block);
    EXPECT_TRUE(contains(bytes, "keep_secret"));
    EXPECT_FALSE(contains(bytes, "hunter2_"));
  }
}

TEST_F(LiveStacks, DeepAndLargeStacksKeepTheirInnermostFrames) {
  output_of(recording("large"));
  EXPECT_EQ(commonest("kind = 'cpu'"), "/hold_much/plan/solve,1");
  output_of(recording("deep"));
  std::string expected;
  for (int level = 0; level < 255; ++level) expected += "/descend";
  EXPECT_EQ(commonest("kind = 'cpu'"), expected + "/solve,1");
}

TEST_F(LiveStacks, ALibraryInAnothersPlaceHasItsOwnNames) {
  output_of(recording("./libstack_first.so ./libstack_second.so"));
  EXPECT_EQ(ask("select own from stacks where own glob '*work_of*' group by 1 order by max(ts)"),
            "/_start/main/use_plugin/enter/work_of_first\n"
            "/_start/main/use_plugin/enter/work_of_second");
}

TEST_F(LiveStacks, TheVdsoIsUnwound) {
  output_of(recording("clock"));
  EXPECT_EQ(commonest("callsite_id in (select c.id from callsite c join binary b on b.id = "
                      "binary_id where path = '[vdso]')"),
            "/_start/main/read_clock,0");
}

TEST_F(LiveStacks, ChildrenThatEndedBeforeTheRecorderLookedAreNamed) {
  for (const bool is_root : {true, false}) {
    // At this rate a CPU's ring holds a second, with the samples of other programs.
    const std::string script =
        "./weft record --sources sched --stacks 61 -- sh -c 'kill -STOP $PPID; "
        "./stack_subject fork exec ./stack_subject plan; kill -CONT $PPID' & wait -f $!";
    output_of("rm -f trace.weft; " + (is_root ? script : as_user(script)));
    EXPECT_EQ(
        ask("select own, count(distinct utid) from stacks where own glob '*/solve' group by 1"),
        "/_start/main/fork_and_plan/plan/solve,1\n/_start/main/plan/solve,1");
  }
}

TEST_F(LiveStacks, SamplesThatFindNoRoomAreCounted) {
  const std::string said = output_of(
      "weft record --stacks 10000 -- ./stack_subject halt plan plan plan resume 2>&1 & wait -f $!");
  EXPECT_FALSE(contains(said, "none lost")) << said;
  EXPECT_TRUE(contains(said, "lost up to ")) << said;
  EXPECT_TRUE(contains(output_of("weft summary trace.weft | sed -n '/^Lost/,$p'"), "call stacks"));
  // 450 ms of running time are 4,500 samples, of which the rings hold fewer than half.
  EXPECT_EQ(query("select value > 0, value + (select count(*) from stack_sample) > 2500 "
                  "from stats where name = 'samples_lost'"),
            "1,1");
}

// Nothing more is written to that ring, so the kernel never tells of the loss.
TEST_F(LiveStacks, SoAreThoseOfAProgramThatHasEndedSince) {
  output_of(
      as_user("./weft record --sources none --stacks 10000 -- sh -c 'kill -STOP $PPID; "
              "exec ./stack_subject plan plan plan resume' & wait -f $!"));
  EXPECT_EQ(query("select value + (select count(*) from stack_sample) > 2500 "
                  "from stats where name = 'samples_lost'"),
            "1");
}

TEST_F(LiveStacks, LostChangesOfAnonymousCodeCostNoSample) {
  output_of(recording("rest halt plan remap resume rest rest", "--stacks 61") + " & wait -f $!");
  EXPECT_EQ(commonest("own glob '*/solve'"), "/_start/main/plan/solve,0");
}

TEST_F(LiveStacks, ALibraryWhoseLoadingWasLostNeverGetsAnothersNames) {
  output_of("taskset -c 0 " +
            recording("./libstack_first.so rest halt remap ./libstack_second.so resume rest") +
            " & wait -f $!");
  EXPECT_EQ(ask("select count(*) from stacks where own glob '*work_of_first' and ts > "
                "(select min(ts) from stacks where own glob '*/rest')"),
            "0");
}

TEST_F(LiveStacks, RootSamplesThreadsThatRunForLessThanAPeriod) {
  output_of("taskset -c 0 " + recording("rest short"));
  // Each has some 60.
  EXPECT_EQ(ask("select sum(own glob '*/tile') > 15, sum(own glob '*/own_part') > 15 from stacks "
                "where kind = 'cpu'"),
            "1,1");
}

TEST_F(LiveStacks, AUsersThreadKeepsItsSamplesFromThoseThatItStarts) {
  output_of(as_user("taskset -c 0 " + recording("rest short", "--stacks 173")));
  EXPECT_EQ(ask("select sum(own glob '*/own_part') > 25 from stacks where kind = 'cpu'"), "1");
}

TEST_F(LiveStacks, WithFewDescriptorsRootLacksNothingAndAUserIsTold) {
  const std::string script = R"sh(
    rm -f trace.weft in out said; mkfifo in
    ./stack_subject sleepers input rest plan <in >out & subject=$!
    exec 3>in
    until grep -q ready out; do sleep 0.01; done
    (ulimit -n 256; exec ./weft record --sources sched -p $subject 2>said 3>&-) & recorder=$!
    until grep -q '(pid' said; do sleep 0.01; done
    sleep 0.5; echo >&3; wait $recorder; cat said)sh";
  EXPECT_FALSE(contains(output_of(script), "has no"));
  EXPECT_EQ(commonest("own glob '*/solve'"), "/_start/main/plan/solve,0");
  EXPECT_EQ(ask("select count(distinct utid) from stacks where own glob '*/sleep_on'"), "300");
  EXPECT_TRUE(contains(output_of(as_user(script)), "raise ulimit -n"));
  EXPECT_EQ(commonest("own glob '*/solve'"), "/_start/main/plan/solve,0");
}

TEST_F(LiveStacks, OneOfAThousandThreads) {
  output_of(recording("crowd", "--stacks 173"));
  EXPECT_EQ(ask("select own, count(distinct utid) from stacks where own glob '*/solve'"),
            "/stand_in_crowd/plan/solve,1");
}

TEST_F(LiveStacks, RootStillGetsBothKindsOfAProgramThatSwitchesOften) {
  output_of(recording("switch plan rest"));
  EXPECT_EQ(commonest("own glob '*/solve'"), "/_start/main/plan/solve,0");
  EXPECT_EQ(commonest("kind = 'blocked' and own glob '*/rest'"), "/_start/main/rest,0");
  EXPECT_TRUE(contains(ask("select kernel from stacks where own glob '*/rest'"), "nanosleep"));
  EXPECT_EQ(query("select distinct name from stack_sample join thread using (utid)"),
            "stack_subject");
}

TEST_F(LiveStacks, AttachingFindsAWaitThatHadBegun) {
  for (const bool is_root : {true, false}) {
    const std::string script = R"sh(
      rm -f trace.weft in out said; mkfifo in
      ./stack_subject input plan <in >out & subject=$!
      exec 3>in
      until grep -q '^0 0x0' /proc/$subject/syscall; do sleep 0.01; done
      ./weft record --sources sched -p $subject 2>said 3>&- & recorder=$!
      until grep -q '(pid' said; do sleep 0.01; done
      sleep 0.5; echo >&3; wait $recorder)sh";
    output_of(is_root ? script : as_user(script));
    EXPECT_EQ(commonest("kind = 'blocked'"), "/_start/main/await_input,0");
    EXPECT_EQ(commonest("kind = 'cpu'"), "/_start/main/plan/solve,0");
  }
}

TEST_F(LiveStacks, ASnapshotNamesFunctionsThatWereDefinedLongBefore) {
  output_of(
      "weft record --sources sched --mode ring --trigger signal --before 2s --after 0 -- sh -c "
      "'./stack_subject plan; sleep 4.5; ./stack_subject plan; kill -USR1 $PPID; sleep 0.2'");
  EXPECT_EQ(commonest("kind = 'cpu'", "trace-001.weft"), "/_start/main/plan/solve,0");
}

TEST_F(LiveStacks, ADamagedBlockOfNotesCostsNoName) {
  output_of(recording("plan"));
  {
    const File file = File::open(path("trace.weft"), O_RDWR);
    const std::vector<Block> blocks = list_blocks(file).blocks;
    const auto names = std::ranges::find_if(blocks, [&](const Block& block) {
      return text_of(block).find("solve") != std::string::npos;
    });
    ASSERT_NE(names, blocks.end());
    ASSERT_EQ(pwrite(file.descriptor(), "harm", 4, static_cast<off_t>(names->end() - 4)), 4);
  }
  EXPECT_EQ(query("select value from stats where name = 'block_missing'"), "1");
  EXPECT_EQ(commonest("kind = 'cpu'"), "/_start/main/plan/solve,0");
}

TEST_F(LiveStacks, AWindowHasTheWaitThatItLiesIn) {
  output_of(recording("rest"));
  const std::string middle = query(
      "select (ts + dur / 2 - (select origin_ts from trace_bounds)) / 1000 from stack_sample "
      "where dur > 250e6");
  EXPECT_EQ(commonest("kind = 'blocked'", fmt::format("trace.weft --from {}us --to {}us", middle,
                                                      std::stol(middle) + 1000)),
            "/_start/main/rest,0");
}

TEST_F(LiveStacks, DoctorTellsWhatEachUserGets) {
  EXPECT_TRUE(contains(run("weft doctor").out, "with the kernel's functions"));
  EXPECT_TRUE(contains(run(as_user("./weft doctor")).out, "without the kernel's functions"));
}

}  // namespace
}  // namespace weft::test
