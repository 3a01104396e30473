#include <fmt/core.h>

#include <fstream>

#include "import/crowded_machine.h"
#include "import/load.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

using Windows = ShellTest;

uint64_t bytes_read_so_far() {
  std::string label;
  uint64_t bytes = 0;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

TEST_F(Windows, GiveTheSameRowsFromAFractionOfTheFile) {
  output_of("weft record -- scenario paced 600000 1000 1000");
  const std::string name = path("trace.weft");
  const Trace whole = load_trace({&name, 1});
  const Duration from = whole.slices[SliceId(300'000)].ts - whole.origin;
  const Duration to = whole.slices[SliceId(305'000)].ts - whole.origin;

  const size_t file_size = read("trace.weft").size();
  const uint64_t before = bytes_read_so_far();
  const Trace part = load_trace({&name, 1}, {from, to});
  EXPECT_LT(bytes_read_so_far() - before, file_size / 10);

  ASSERT_EQ(part.slices.size(), 5002);
  EXPECT_EQ(part.strings[part.slices[SliceId(0)].name], "main");
  EXPECT_EQ(part.slices[SliceId(0)].ts, whole.slices[SliceId(0)].ts);
  for (size_t i = 1; i <= 5000; ++i) {
    const Slice slice = part.slices[SliceId(i)];
    const Slice expected = whole.slices[SliceId(299'999 + i)];
    ASSERT_EQ(std::tie(slice.ts, slice.dur, slice.depth),
              std::tie(expected.ts, expected.dur, expected.depth));
    ASSERT_EQ(part.args_of(slice.arg_set_id).front().value,
              whole.args_of(expected.arg_set_id).front().value);
  }
  EXPECT_EQ(part.args.size(), 5001);
  EXPECT_TRUE(part.losses.empty());
  EXPECT_EQ(std::pair(part.start, part.end), std::pair(whole.origin + from, whole.origin + to));
}

TEST_F(Windows, InventNoWorkThatABusyThreadEndedBeforeThem) {
  output_of("weft record -- scenario relay");
  const std::string from =
      query("select ts - 1 - start_ts from frame, trace_bounds where number = 80");
  const std::string to =
      query("select ts - 1 - start_ts from frame, trace_bounds where number = 85");
  const std::string window = fmt::format("trace.weft --from {}ns --to {}ns", from, to);
  EXPECT_EQ(query("select number, status from frame", window), "80,ok\n81,ok\n82,ok\n83,ok\n84,ok");
  EXPECT_EQ(query("select ts, dur, incomplete from task_run", window),
            query("select ts, dur, incomplete from task_run limit 5 offset 80"));
}

TEST_F(Windows, HaveTheBeginsOfFramesAndRunsThatEndInThem) {
  using enum format::RecordType;
  MadeRecording made(path("trace.weft"));
  const MadeRecording::Writer first{.number = 0};
  const MadeRecording::Writer second{.number = 1};
  made.note(first.source, kStreamName, 0, {7}, {"camera"});
  made.note(first.source, kEngineName, 0, {9, 8}, {"core"});
  made.add(first, 10, kFrameBegin, 0, {1, 7, 41, 0});
  made.seal(first, 20);
  made.add(first, 8'500'000'000, kFrameBegin, 0, {2, 7, 42, 0});
  made.seal(first, 8'600'000'000);
  made.add(first, 8'700'000'000, kTaskCreate, 0, MadeRecording::payload({3}, {"conv"}));
  made.seal(first, 8'750'000'000);
  made.add(first, 8'800'000'000, kTaskStart, 0, {3, 9});
  made.seal(first, 8'900'000'000);
  made.add(second, 9'100'000'000, kTaskFinish, 0, {3, 9});
  made.add(second, 9'200'000'000, kFrameEnd, 0, {1});
  made.add(second, 9'300'000'000, kFrameEnd, 0, {2});
  made.seal(second, 9'400'000'000);
  made.finish(9'400'000'000);
  EXPECT_EQ(query("select number, dur from frame", "trace.weft --from 9s"),
            "41,9199999990\n42,800000000");
  EXPECT_EQ(query("select name, finish_ts - start_ts from task", "trace.weft --from 9s"),
            "conv,300000000");
}

TEST_F(Windows, HaveTheStatesOfAProgramsThreadsAtTheirEdges) {
  const CrowdedMachine machine(path("trace.weft"), false, 2);
  const std::string name = path("trace.weft");
  const Trace whole = load_trace({&name, 1});
  const auto states_of = [](const Trace& trace, Timestamp from, Timestamp to) {
    std::string text;
    for (const ThreadState row : trace.thread_states.rows()) {
      if (trace.threads[row.utid].kernel_only || row.ts > to || row.ts + row.dur < from) continue;
      text += fmt::format("{} {} {}\n", row.ts.ns(), trace.strings[row.state], row.cpu.index());
    }
    return text;
  };
  for (const Slice slice : whole.slices.rows()) {
    const Timestamp from = slice.ts - 3 * kMillisecond;
    const Trace part = load_trace({&name, 1}, {from - whole.origin, slice.ts - whole.origin});
    ASSERT_EQ(states_of(part, kMinTimestamp, kMaxTimestamp), states_of(whole, from, slice.ts));
  }
}

TEST_F(Windows, HaveTheFrequencyThatACpuHadAtTheirStart) {
  TraceBuilder builder;
  const TrackId cpu = builder.counter_track({}, builder.text("cpufreq"), builder.text("cpu 0"));
  const TrackId queue = builder.counter_track({}, builder.text("app"), builder.text("queue"));
  for (const int64_t ns : {0, 10, 20, 30}) {
    for (const TrackId track : {cpu, queue}) builder.add(Counter{Timestamp(ns), track, ns});
  }
  const Trace trace = std::move(builder).finish({15, 25});
  std::vector<std::pair<int64_t, bool>> samples;
  for (const Counter row : trace.counters.rows())
    samples.emplace_back(row.ts.ns(), row.track_id == cpu);
  EXPECT_EQ(samples, (std::vector<std::pair<int64_t, bool>>{{10, true}, {20, true}, {20, false}}));
}

TEST_F(Windows, FindAScopeInWhichNothingHappened) {
  output_of("weft record -- scenario paced 1 1500000 1");
  const std::string middle =
      query("select ts + dur / 2 - start_ts from slice, trace_bounds where name = 'step'");
  EXPECT_EQ(
      query("select name from slice", fmt::format("trace.weft --from {0}ns --to {0}ns", middle)),
      "main\nstep");
}

TEST_F(Windows, LearnWhatIsTypicalOnlyFromFramesThatTheyHoldWhole) {
  // Steps of 900 us with five operators each. Step 57 takes 90 us longer, after the last.
  output_of(R"(jq -n '[range(100) as $step | {ph: "X", pid: 1, tid: 1} |
    . + {name: "step", ts: ($step * 1000), dur: (if $step == 57 then 990 else 900 end)},
    . + {name: "op", ts: ($step * 1000 + 10 + range(5) * 90), dur: 80}]' >loop.json)");
  EXPECT_EQ(query("select culprit from cause where number = 57 order by rank limit 1",
                  "loop.json --per step --deadline 950us --from 56.5ms --to 58ms"),
            "step");
}

TEST_F(Windows, FindTheirOwnLoopWhereThatOfTheWholeTraceHasNoRound) {
  // Rounds of a and b, but a comes only once before the last 10 ms, and b alone until then.
  output_of(R"(jq -n '{ph: "X", pid: 1, tid: 1} as $slice | [
    $slice + {name: "a", ts: 0, dur: 100},
    $slice + {name: "b", ts: (1000 + range(20) * 1000), dur: 500},
    (range(30) * 10000 + 30000 | $slice + {name: "a", ts: ., dur: 8000},
                                 $slice + {name: "b", ts: (. + 9000), dur: 500})]' >loop.json)");
  EXPECT_EQ(
      output_of(
          "weft explain loop.json --to 15.9ms --json | jq -c '.streams[] | [.name, .frames]'"),
      R"(["b",15])");
}

TEST_F(Windows, OutsideTheTraceOrBackwards) {
  output_of("weft record -- tour");
  EXPECT_EQ(query("select count(*) from slice", "trace.weft --from 1h"), "0");
  EXPECT_TRUE(contains(run("weft query trace.weft --from 1h -e 'select 1'").err,
                       "--from is after the end"));
  EXPECT_EQ(run("weft query trace.weft --from 2s --to 1s -e 'select 1'").status, 2);
}

}  // namespace
}  // namespace weft::test
