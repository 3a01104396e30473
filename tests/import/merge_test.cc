#include "import/merge/merge.h"

#include <fmt/core.h>

#include <optional>

#include "import/merge/alignment.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

/// Two files with the same ids, and no clock. In microseconds, a has sync at 100, and b at 5030.
class Align : public ShellTest {
 protected:
  Align() {
    write("a.json", R"([{"ph":"X","name":"load","pid":1,"tid":1,"ts":10,"dur":20,"args":{"n":"a"}},
                        {"ph":"i","name":"sync","pid":1,"tid":1,"ts":100}])");
    write("b.json", R"([{"ph":"X","name":"run","pid":1,"tid":1,"ts":5000,"dur":9,"args":{"n":"b"}},
                        {"ph":"i","name":"sync","pid":1,"tid":1,"ts":5030}])");
  }

  std::string starts(const std::string& options) const {
    return query("select group_concat(ts, ' ') from (select ts from slice order by name)",
                 "a.json b.json " + options);
  }
  std::string messages(const std::string& operands) const {
    return run("weft query -e 'select 1' " + operands).err;
  }
};

TEST_F(Align, WithNoClockInCommonTimesStayAndIdsAreKeptApart) {
  EXPECT_EQ(query("select s.name, ts, depth, utid, upid, extract_arg(arg_set_id, 'n') from slice s "
                  "join track on track.id = track_id",
                  "a.json b.json"),
            "load,10000,0,0,0,a\nrun,5000000,0,1,1,b");
  EXPECT_TRUE(contains(messages("a.json b.json"), "b.json has no clock in common with a.json"));
  EXPECT_EQ(messages("a.json b.json --align b.json=start"), "");
}

TEST_F(Align, ByOffsetStartOrEvent) {
  for (const auto& [options, expected] : {
           std::pair{"--align -1.5ms", "10000 3500000"},
           {"--align 'b.json=+2 us'", "10000 5002000"},
           {"--align ./b.json=0", "10000 5000000"},
           {"--align 1766661234.567890123s", "10000 1766661234572890123"},
           {"--align start", "10000 10000"},
           {"--align sync", "10000 70000"},
           {"--align run@sync", "10000 100000"},
           {"--align a.json=sync", "4940000 5000000"},
           {"--align a.json=1us --align b.json=2us", "11000 5002000"},
       }) {
    EXPECT_EQ(starts(options), expected) << options;
  }
  EXPECT_EQ(query("select name, value from metadata where name not like 'to align %' order by 1",
                  "a.json b.json --align sync"),
            "alignment of b.json,\"-4930000 ns, by --align sync\"\non clock b.json,process");
}

TEST_F(Align, TheWindowCountsFromTheMergedStart) {
  EXPECT_EQ(query("select name from slice", "a.json b.json --align sync --from 50us"), "run");
}

TEST_F(Align, AFileNamedTwiceIsReadOnce) {
  EXPECT_EQ(query("select count(*) from slice", "a.json ./a.json"), "1");
}

TEST_F(Align, MistakesAreExplained) {
  for (const auto& [operands, message] : {
           std::pair{"a.json b.json --align run", "a.json has no event named \"run\""},
           {"a.json b.json --align 5", "b.json has no event named \"5\"; give an offset such as"},
           {"a.json b.json --align c.json=start", "no trace is named c.json"},
           {"a.json --align 5ms", "there is only one trace"},
           {"a.json --align a.json=sync", "needs another trace"},
           {"a.json b.json --align 1ms --align 2ms", "say which trace it is for"},
       }) {
    const Outcome outcome = run(std::string("weft summary ") + operands);
    EXPECT_EQ(outcome.status, 2) << operands;
    EXPECT_TRUE(contains(outcome.err, message));
  }
}

TEST_F(Align, ThePartsOfARecordingMoveAsOne) {
  output_of(
      "weft record -o t.weft --max-size 64K -- steps frames:10000 && [ $(ls t*.weft | wc -l) -gt 1 "
      "]");
  const std::string sql = "select count(distinct stream), count(*), max(ts) - min(ts) from frame";
  for (const char* operands : {"t*.weft a.json --align start", "a.json t*.weft --align start",
                               "a.json t*.weft --align $(ls t*.weft | tail -n 1)=start"}) {
    EXPECT_EQ(query(sql, operands), query(sql, "t*.weft")) << operands;
  }
}

TEST_F(Align, LogsOfOtherClocksAreTracesOfTheirOwn) {
  output_of("weft convert a.json -o a.txt && weft convert b.json -o b.txt && cp b.txt c.txt");
  EXPECT_EQ(query("select count(distinct utid) from thread", "a.txt b.txt"), "2");
  EXPECT_EQ(query("select distinct ts from slice", "a.txt b.txt c.txt --align start"), "10000");
}

TEST_F(Align, ARecordingAndALogOfOneBootShareTheirStreams) {
  output_of("weft record -- tour && weft record -o log.txt -- tour");
  EXPECT_EQ(query("select count(distinct stream) from frame", "trace.weft log.txt"),
            query("select count(distinct stream) from frame"));
}

// The shell stamps the file between two programs of one recording.
TEST_F(Align, ARecordingMeetsAnotherTracersFileOnTheWallClock) {
  output_of(R"sh(weft record -- bash -ec 'tour; date +%s%N >between; tour'
    echo "{\"baseTimeNanoseconds\": $(<between), \"traceEvents\": [
      {\"ph\": \"X\", \"name\": \"between\", \"pid\": 1, \"tid\": 1, \"ts\": 0, \"dur\": 1}]}" >wall.json
    weft convert trace.weft -o t.txt; weft convert trace.weft -o t.pftrace
    weft convert wall.json -o wall.txt; weft convert wall.json -o wall.pftrace)sh");
  const std::string sql =
      "select sum(s.ts < b.ts) = sum(s.ts > b.ts), count(*) > 10 from slice s, slice b, track "
      "where b.name = 'between' and s.id != b.id and track.id = s.track_id and kind = 'thread'";
  for (const char* operands :
       {"trace.weft wall.json", "wall.json trace.weft", "t.txt wall.json", "t.pftrace wall.json",
        "trace.weft wall.txt", "trace.weft wall.pftrace"}) {
    EXPECT_EQ(query(sql, operands), "1,1") << operands;
    EXPECT_EQ(messages(operands).find("clock"), std::string::npos) << operands;
  }
}

/// A part whose thread 11 of process 10 works, or is only scheduled, from 0 to 10 s of its time.
struct Plan {
  MaybeInt boottime = 0;
  MaybeInt realtime;
  const char* scope = nullptr;  // of its scheduler data, if it has any
  bool works = true;
  int64_t tid = 11;
  MaybeInt pid = 10;
};

merge::Part part_of(const std::string& name, const Plan& plan) {
  TraceBuilder builder;
  builder.time_base()[SystemClock::kBoottime] = plan.boottime;
  builder.time_base()[SystemClock::kRealtime] = plan.realtime;
  const ThreadId thread = builder.add_thread({.upid = builder.add(Process{.pid = plan.pid}),
                                              .tid = plan.tid,
                                              .name = builder.text(name),
                                              .kernel_only = !plan.works});
  if (plan.works) {
    const StringId device = builder.text("npu");
    const FrameId frame = builder.add(Frame{.stream = builder.text("camera"), .dur = kSecond});
    const TaskId task =
        builder.add(Task{.name = builder.text(name), .frame_id = frame, .submit_ts = Timestamp(1)});
    builder.add(
        TaskRun{task, device, device, Timestamp(2), 3, builder.engine_track(device, device)});
    builder.add(Slice{.dur = 10 * kSecond, .track_id = builder.track_of(thread)});
  }
  if (plan.scope != nullptr) {
    builder.add(Metadata{builder.text(kSchedulerScopeKey), builder.text(plan.scope)});
    builder.add(Sched{.dur = 10 * kSecond, .cpu = 1, .utid = thread});
  }
  return {.name = name, .trace = std::move(builder).finish()};
}

Trace merged(const Plan& first, const Plan& second, const std::optional<std::string>& wish = {}) {
  std::vector<merge::Part> parts;
  parts.push_back(part_of("a", first));
  parts.push_back(part_of("b", second));
  parts.back().wish = wish;
  merge::align(parts);
  return merge::combine(std::move(parts), {});
}

/// Each row as seconds, CPU and thread: "0-10 cpu1 a".
std::string sched_of(const Trace& trace) {
  std::string text;
  for (const Sched row : trace.sched.rows()) {
    text += fmt::format("{}{}-{} cpu{} {}", text.empty() ? "" : ", ", row.ts.ns() / kSecond,
                        (row.ts + row.dur).ns() / kSecond, row.cpu,
                        trace.strings[trace.threads[row.utid].name]);
  }
  return text;
}

std::string warnings_of(const Trace& trace) {
  std::string text;
  for (const std::string& warning : trace.warnings) text += warning;
  return text;
}

constexpr int64_t kWall = 1'700'000'000 * kSecond;

TEST(Merge, AThreadJoinsItsSchedulerDataAndKeepsItsOwnName) {
  const Trace trace = merged({.scope = "all", .works = false}, {});
  EXPECT_EQ(sched_of(trace), "0-10 cpu1 b");
  EXPECT_EQ(trace.threads.size(), 1);
  EXPECT_EQ(trace.processes.size(), 1);
  EXPECT_FALSE(trace.threads[ThreadId(0)].kernel_only);
  EXPECT_EQ(warnings_of(trace), "");
}

TEST(Merge, ThreadsThatDoNotMeetAreReported) {
  EXPECT_TRUE(contains(warnings_of(merged({.tid = 12}, {.scope = "all", .works = false})),
                       "a and b have no thread in common"));
}

TEST(Merge, WithNoSharedClockAJoinIsAGuessThatNeedsThePid) {
  const Plan system{.scope = "all", .works = false};
  EXPECT_TRUE(contains(warnings_of(merged(system, {.boottime = {}}, "start")),
                       "taken to be of one machine"));
  EXPECT_EQ(merged(system, {.boottime = {}, .pid = {}}, "start").threads.size(), 2);
}

TEST(Merge, AnIdOfAnotherTimeIsAnotherThread) {
  EXPECT_EQ(merged({}, {.boottime = 60 * kSecond, .scope = "all"}).threads.size(), 2);
}

TEST(Merge, MachinesMeetOnTheWallClockAndKeepTheirCpusAndThreads) {
  const Trace trace = merged({.realtime = kWall, .scope = "all"},
                             {.realtime = kWall + 5 * kSecond, .scope = "all"});
  EXPECT_EQ(sched_of(trace), "0-10 cpu1 a, 5-15 cpu3 b");
  EXPECT_TRUE(contains(warnings_of(trace), "different machines or boots"));
}

TEST(Merge, RunsLaidSideBySideKeepTheirCpusAndThreads) {
  EXPECT_EQ(sched_of(merged({.scope = "all"}, {.boottime = 60 * kSecond, .scope = "all"}, "start")),
            "0-10 cpu1 a, 0-10 cpu3 b");
}

TEST(Merge, ACpuHasOneHolderWhereBothSawIt) {
  EXPECT_EQ(sched_of(merged({.scope = "all"}, {.boottime = 4 * kSecond, .scope = "all"})),
            "0-10 cpu1 a, 10-14 cpu1 a");
  EXPECT_EQ(sched_of(merged({.scope = "all"}, {.boottime = -4 * kSecond, .scope = "all"})),
            "-4-0 cpu1 a, 0-10 cpu1 a");
}

TEST(Merge, AViewOfAllThreadsReplacesOneOfAFew) {
  const Trace trace = merged({.scope = "own"}, {.boottime = 4 * kSecond, .scope = "all"});
  EXPECT_EQ(sched_of(trace), "4-14 cpu1 a");
  for (const Metadata fact : trace.metadata.rows()) EXPECT_NE(trace.strings[fact.value], "own");
}

TEST(Merge, DevicesAndStreamsOfOneNameAreKeptApartWithTheirLinks) {
  const Trace trace = merged({}, {.boottime = -kSecond});
  std::string text;
  for (const TaskRun run : trace.task_runs.rows()) {
    const Task task = trace.tasks[run.task_id];
    text += fmt::format("{}|{}|{}|{}|{};", trace.strings[task.name], task.submit_ts->ns(),
                        trace.strings[run.device], trace.strings[trace.tracks[run.track_id].device],
                        trace.strings[trace.frames[task.frame_id].stream]);
  }
  EXPECT_EQ(text, "b|-999999999|npu (b)|npu (b)|camera (b);a|1|npu|npu|camera;");
}

}  // namespace
}  // namespace weft::test
