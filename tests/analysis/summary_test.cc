#include "analysis/summary/summary.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/sql_support.h"
#include "analysis/summary/report.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

constexpr Duration ms = kMillisecond;

class Summary : public ShellTest {
 protected:
  StringId text(std::string_view bytes) { return builder_.text(bytes); }
  Trace finish(const Window& window = {}) { return std::move(builder_).finish(window); }

  void add_slice(std::string_view name, int64_t ns, Duration dur, TrackId track = {}) {
    builder_.add(Slice{
        .ts = Timestamp(ns), .dur = dur, .name = text(name), .track_id = track ? track : main_});
  }

  void add_run(std::string_view engine, int64_t ns, Duration dur, TaskId task = {}) {
    builder_.add(TaskRun{task, text("npu"), text(engine), Timestamp(ns), dur,
                         builder_.engine_track(text("npu"), text(engine))});
  }

  /// A little of everything, starting one second after boot.
  Trace camera_trace() {
    const Timestamp origin(kSecond);
    for (int64_t number = 0; number < 5; ++number) {
      const Timestamp ts = origin + number * 20 * ms;
      builder_.add(Frame{text("camera"), number, ts, (number == 3 ? 18 : 8) * ms, 16 * ms});
      builder_.add(Slice{ts, 5 * ms, text("infer"), text("dnn"), main_});
      add_slice("resize", ts.ns(), 1 * ms);
      const TaskId task =
          builder_.add(Task{.name = text("conv"), .submit_ts = ts + ms, .done_ts = ts + 5 * ms});
      add_run(number == 0 ? "core1" : "core0", ts.ns() + 2 * ms, 2 * ms, task);
    }
    builder_.add(Frame{text("camera"), 5, origin + 100 * ms, {}, 16 * ms, FrameStatus::kDropped});
    builder_.add(Loss{{}, origin + 30 * ms, 4 * ms, 1204, LossReason::kBufferFull, thread_});
    builder_.add(Loss{{}, origin + 100 * ms, 0, {}, LossReason::kCut});
    builder_.add(Clock{text("npu"), 12.5, 1500});
    builder_.count("end_without_begin", 2);
    return finish();
  }

  std::string jq(const Trace& trace, const std::string& filter) {
    write("summary.json", summary_as_json(trace));
    return output_of("jq -c '" + filter + "' summary.json");
  }

  TraceBuilder builder_;
  const ThreadId thread_ = builder_.add_thread({.name = text("main")});
  const TrackId main_ = builder_.track_of(thread_);
};

const SliceSummary& named(const std::vector<SliceSummary>& slices, std::string_view name) {
  return slices.at(std::ranges::find(slices, name, &SliceSummary::name) - slices.begin());
}

TEST_F(Summary, TextLeadsWithTheAnswer) {
  EXPECT_EQ(
      summary_as_text(camera_trace()),
      R"(camera: 6 frames at 50.0 fps, typical 8.00 ms, 1 missed the 16.0 ms deadline, 1 dropped
  p99 18.0 ms, worst 18.0 ms (frame 3, at 0.060 s), jitter 4.00 ms

Costliest slices
     self    total  count  typical    worst  name
  20.0 ms  25.0 ms      5  5.00 ms  5.00 ms  infer [dnn]
  5.00 ms  5.00 ms      5  1.00 ms  1.00 ms  resize

Costliest tasks (typical / worst)
  executed  count              queue          execution         completion  name
   10.0 ms      5  1.00 ms / 1.00 ms  2.00 ms / 2.00 ms  1.00 ms / 1.00 ms  conv

Engines (used is a share of the 96.0 ms in which no events were lost)
   used     busy  runs  name
  10.4%  10.0 ms     5  npu, any engine
   2.1%  2.00 ms     1    core1
   8.3%  8.00 ms     4    core0

Trace: 100 ms, 1 thread; 6 frames, 10 slices, 5 tasks
Clock npu: within 1.50 us, drift +12.5 ppm
Repaired or guessed:
  left out  2  ignored an end that has no begin
Lost: at least 1,204 events, which the figures leave out
  thread main lost 1,204 events between 0.030 s and 0.034 s
    the buffer was full; with weft record, try a larger --buffer, or --disable busy events
  file lost an unknown number of events at 0.100 s
    the file ends early; copy it again, or let the recorder finish next time
)");
}

TEST_F(Summary, JsonKeepsItsPromise) {
  const Trace trace = camera_trace();
  EXPECT_EQ(jq(trace, "[.schema_version, .warnings, .origin_ts, .start_ts, .end_ts, .dur_ns]"),
            "[1,[],1000000000,1000000000,1100000000,100000000]");
  EXPECT_EQ(
      jq(trace, ".streams[]"),
      R"({"name":"camera","frames":6,"rate_hz":50,"typical_ns":8000000,"p99_ns":18000000,)"
      R"("worst_ns":18000000,"worst_frame":3,"worst_ts":1060000000,"jitter_ns":4000000,)"
      R"("period_jitter_ns":0,"deadline_ns":16000000,"missed":1,"dropped":1,"incomplete":0})");
  EXPECT_EQ(jq(trace, ".slices[0]"),
            R"({"name":"infer","category":"dnn","count":5,"total_ns":25000000,"self_ns":20000000,)"
            R"("typical_ns":5000000,"p99_ns":5000000,"worst_ns":5000000,"worst_ts":1000000000,)"
            R"("incomplete":0})");
  EXPECT_EQ(jq(trace,
               ".tasks[] | [.name, .count, .out_of_order, .queue.total_ns, "
               ".completion.total_ns, .execution]"),
            R"(["conv",5,0,5000000,5000000,{"count":5,"total_ns":10000000,"typical_ns":2000000,)"
            R"("p99_ns":2000000,"worst_ns":2000000}])");
  EXPECT_EQ(jq(trace, ".devices[] | del(.engines[1])"),
            R"({"name":"npu","runs":5,"busy_ns":10000000,"utilisation":0.10416666666666667,)"
            R"("engines":)"
            R"([{"name":"core1","runs":1,"busy_ns":2000000,"utilisation":0.020833333333333332}]})");
  EXPECT_EQ(jq(trace, ".losses[] | del(.remedy)"),
            R"({"source":"thread main","reason":"buffer_full","events":1204,"gaps":1,)"
            R"("uncounted_gaps":0,"start_ts":1030000000,"end_ts":1034000000})"
            "\n"
            R"({"source":"file","reason":"cut","events":null,"gaps":1,"uncounted_gaps":1,)"
            R"("start_ts":1100000000,"end_ts":1100000000})");
  EXPECT_EQ(jq(trace, "[.clocks, .stats, .row_counts.slice]"),
            R"([[{"name":"npu","drift_ppm":12.5,"error_ns":1500}],)"
            R"([{"name":"end_without_begin","value":2}],10])");
}

TEST_F(Summary, EveryJsonKeyIsDocumented) {
  write("summary.json", summary_as_json(camera_trace()));
  EXPECT_EQ(
      output_of("jq -r '[.row_counts = 0 | paths[] | strings] | unique[]' summary.json |"
                " while read -r key; do"
                "   grep -qF \"\\`$key\\`\" '" WEFT_SOURCE_DIR "/docs/summary.md' || echo $key;"
                " done"),
      "");
}

TEST_F(Summary, AnEmptyTraceSaysSo) {
  const Trace trace = finish();
  EXPECT_TRUE(summary_as_text(trace).starts_with("The trace holds no events"));
  EXPECT_TRUE(summary_as_text(trace).ends_with("Lost: none\n"));
  EXPECT_EQ(jq(trace, "[.streams, .slices, .tasks, .devices, .losses, .clocks, .stats]"),
            "[[],[],[],[],[],[],[]]");
}

TEST_F(Summary, AnEmptyWindowSaysSo) {
  add_slice("early", 0, 10);
  EXPECT_TRUE(contains(summary_as_text(finish({.from = kSecond})), "no events in this window"));
}

TEST_F(Summary, TextShowsTheTopAndJsonEverything) {
  for (int i = 0; i < 25; ++i) add_slice("step" + std::to_string(i), i * 100, i);
  const Trace trace = finish();
  EXPECT_TRUE(contains(summary_as_text(trace), "step15\n  and 15 more; --json lists all\n"));
  EXPECT_EQ(jq(trace, ".slices | length"), "25");
}

TEST_F(Summary, NamesStayText) {
  const std::string_view name = "{}\x1b[2J\"\n";
  add_slice(name, 0, 5);
  add_run(name, 0, 5, builder_.add(Task{.name = text(name)}));
  builder_.add(Frame{text(name), 0, Timestamp(0), 5});
  builder_.add(Loss{text(name)});
  builder_.add(Clock{text(name)});
  builder_.warn("\xff.weft is cut");
  const Trace trace = finish();
  EXPECT_EQ(summary_as_text(trace).find('\x1b'), std::string::npos);
  EXPECT_TRUE(contains(summary_as_text(trace), "{}\\x1b[2J\"\\n: 1 frame"));
  EXPECT_EQ(jq(trace, "[.slices[0].name, .warnings[0]]"), R"(["{}\u001b[2J\"\n","�.weft is cut"])");
}

TEST_F(Summary, FramesThatDidNotEndHaveNoDuration) {
  for (int64_t n = 1; n <= 200; ++n)
    builder_.add(Frame{text("a"), n, Timestamp(n * 10 * ms), n * ms});
  builder_.add(Frame{text("a"), 201, Timestamp(2010 * ms)});
  builder_.add(Frame{text("a"), 202, Timestamp(9000 * ms), 900 * ms, {}, FrameStatus::kDropped});
  builder_.add(Frame{text("stuck"), 0, Timestamp(20 * ms)});
  const Trace trace = finish();
  EXPECT_EQ(jq(trace,
               ".streams[] | [.frames, .rate_hz, .typical_ns, .p99_ns, .worst_frame,"
               " .jitter_ns, .dropped, .incomplete]"),
            "[202,100,100000000,198000000,200,57734305,1,1]\n[1,null,null,null,null,null,0,1]");
  EXPECT_TRUE(contains(summary_as_text(trace), "\nstuck: 1 frame, 1 incomplete\n"));
}

TEST_F(Summary, AStreamWithSeveralDeadlinesNamesNone) {
  builder_.add(Frame{text("a"), 0, Timestamp(0), 10, 5});
  builder_.add(Frame{text("a"), 1, Timestamp(20), 10, 50});
  builder_.add(Frame{text("a"), 2, Timestamp(80), 10, 50});
  const Trace trace = finish();
  EXPECT_TRUE(contains(summary_as_text(trace), "1 missed a deadline"));
  EXPECT_EQ(jq(trace, ".streams[] | [.deadline_ns, .period_jitter_ns]"), "[null,20]");
}

TEST_F(Summary, RecursionCountsOnceAndThreadsEach) {
  add_slice("walk", 0, 100);
  add_slice("visit", 10, 80);
  add_slice("walk", 20, 50);
  add_slice("walk", 30, 7, builder_.track_of(builder_.add_thread({})));
  const Trace trace = finish();
  const auto slices = summarise_slices(trace);
  EXPECT_EQ(named(slices, "walk").duration.count, 3);
  EXPECT_EQ(named(slices, "walk").total, 107);
  EXPECT_EQ(named(slices, "walk").self, 20 + 50 + 7);
  EXPECT_EQ(named(slices, "visit").self, 30);
}

TEST_F(Summary, OverlappingChildrenComeOffTheirParentOnce) {
  add_slice("parent", 0, 100);
  add_slice("child", 5, 70);
  add_slice("child", 20, 70);
  const Trace trace = finish();
  const auto slices = summarise_slices(trace);
  EXPECT_EQ(named(slices, "parent").self, 15);
  EXPECT_EQ(named(slices, "child").total, 140);
}

TEST_F(Summary, SliceFiguresMatchTheirDefinitionsInSql) {
  std::mt19937 random(1);
  const TrackId other = builder_.track_of(builder_.add_thread({}));
  for (int i = 0; i < 500; ++i) {
    const auto ts = static_cast<int64_t>(random() % 1000);
    const auto dur = static_cast<Duration>(random() % (i % 9 == 0 ? 200 : 12));
    add_slice(std::to_string(i % 4), ts, dur, i % 3 == 0 ? other : main_);
  }
  const Trace trace = finish();
  sql::Database database(trace);
  rows_of(database,
          "create table tick as with recursive n(t) as"
          " (values (0) union all select t + 1 from n where t < 1200) select t from n");
  const auto slices = summarise_slices(trace);
  ASSERT_EQ(slices.size(), 4);
  for (const SliceSummary& slice : slices) {
    const auto figure = [&](const std::string& query) {
      return std::stoll(rows_of(database, query + " and s.name = " + std::string(slice.name)));
    };
    EXPECT_EQ(slice.self, figure("select count(*) from slice s, tick where t >= s.ts and"
                                 " t < s.ts + s.dur and not exists (select 1 from slice where"
                                 " parent_id = s.id and t >= ts and t < ts + dur)"));
    EXPECT_EQ(slice.total,
              figure("select sum(dur) from slice s where not exists (select 1 from slice where"
                     " name = s.name and track_id = s.track_id and id < s.id and"
                     " ts + dur >= s.ts + s.dur)"));
    EXPECT_EQ(slice.duration.typical, figure("select median(dur) from slice s where 1"));
  }
}

TEST_F(Summary, TotalsDoNotOverflow) {
  for (int i = 0; i < 3; ++i) add_slice("long", i, INT64_MAX / 2);
  const Trace trace = finish();
  EXPECT_EQ(summarise_slices(trace).at(0).total, INT64_MAX);
  EXPECT_EQ(summarise_slices(trace).at(0).self, INT64_MAX);
}

TEST_F(Summary, EachStageCoversTheTasksThatHaveIt) {
  const StringId name = text("conv");
  add_run("a", 30, 50, builder_.add(Task{.name = name, .submit_ts = Timestamp(10)}));
  add_run("a", 95, 10, builder_.add(Task{.name = name, .submit_ts = Timestamp(100)}));
  builder_.add(Task{.name = name, .create_ts = Timestamp(200)});
  EXPECT_EQ(jq(finish(),
               ".tasks[] | [.count, .out_of_order, .queue.count, .queue.total_ns,"
               " .execution.total_ns, .completion.count, .completion.typical_ns]"),
            "[3,1,2,20,60,0,null]");
}

TEST_F(Summary, BusyTimeIsAUnionOfRunsAndEngineSlices) {
  add_slice("host", 0, 1000);
  add_run("a", 100, 200);
  add_run("a", 150, 50);
  add_run("a", 250, 150);
  add_slice("operator", 50, 100, builder_.engine_track(text("npu"), text("a")));
  add_run("b", 300, 200);
  add_slice("operator", 900, 10, builder_.engine_track(text("npu"), text("b")));
  builder_.engine_track(text("dsp"), text("idle"));
  EXPECT_EQ(jq(finish(), "[.devices[] | [.name, .busy_ns, [.engines[].utilisation]]]"),
            R"([["npu",460,[0.35,0.21]],["dsp",0,[0]]])");
}

TEST_F(Summary, LostStretchesDoNotCountAsIdle) {
  add_slice("host", 0, 1000);
  add_run("a", 700, 200);
  builder_.add(Loss{.ts = Timestamp(0), .dur = 500, .reason = LossReason::kOverwritten});
  builder_.add(Loss{.ts = Timestamp(400), .dur = 400, .reason = LossReason::kBufferFull});
  builder_.add(Loss{.ts = Timestamp(0), .dur = 1000, .reason = LossReason::kSignalHandler});
  EXPECT_EQ(jq(finish(), ".devices[0] | [.busy_ns, .utilisation]"), "[200,0.5]");
}

TEST_F(Summary, BusyTimeIsClippedToTheWindow) {
  add_run("a", 0, 150);
  add_run("a", 180, 820);
  EXPECT_EQ(jq(finish({100, 200}), ".devices[] | [.busy_ns, .utilisation]"), "[70,0.7]");
}

TEST_F(Summary, RepairsAreInWordsAndTheWorstFirst) {
  builder_.count("wake_moved_after_sleep", 1500);
  builder_.count("clock_guessed");
  builder_.count("stray_comma", 3);
  builder_.count("malformed_event", 2);
  builder_.add(Stat{text("of_a_later_version"), 4});
  EXPECT_TRUE(contains(summary_as_text(finish()), R"(
Repaired or guessed:
  left out      2  skipped a malformed event
  repaired      3  ignored a stray comma
  guessed       1  a clock has too few syncs, so times on it are a guess
                     call weft_clock_sync
  noted     1,500  a thread was woken on its way to sleep; moved the wake-up to just after that
  noted         4  of_a_later_version
)"));
}

TEST_F(Summary, OneNameInSeveralCategoriesIsSeveralRows) {
  const std::array categories = {StringId(), text("b"), text("a")};
  for (int i = 0; i < 6; ++i) {
    builder_.add(
        Slice{Timestamp(int64_t{100} * i), 1 << i, text("copy"), categories[i % 3], main_});
  }
  EXPECT_EQ(jq(finish(), "[.slices[] | [.category, .total_ns]]"), R"([["a",36],["b",18],["",9]])");
}

TEST_F(Summary, ManyLossesDoNotHideARareReason) {
  for (int i = 0; i < 12; ++i) {
    builder_.add(
        Loss{text("thread " + std::to_string(i)), Timestamp(i), 0, 100, LossReason::kOverwritten});
  }
  builder_.add(Loss{text("thread 0"), Timestamp(20), 0, 1, LossReason::kSignalHandler});
  const std::string summary = summary_as_text(finish());
  EXPECT_TRUE(contains(summary, "Lost: 1,201 events"));
  EXPECT_TRUE(contains(summary, "and 2 more"));
  EXPECT_TRUE(contains(summary, remedy_for(LossReason::kOverwritten, "thread 0")));
  EXPECT_TRUE(contains(summary, remedy_for(LossReason::kSignalHandler, "thread 0")));
}

}  // namespace
}  // namespace weft::test
