#include <random>

#include "base/error.h"
#include "import/load.h"
#include "perfetto/packets.h"
#include "perfetto/samples.h"
#include "support/shared_data.h"

namespace weft::test::pf {
namespace {

using RealFiles = PerfettoTest;
using AnyFile = PerfettoTest;

TEST_F(RealFiles, MeetTheTruth) {
  WEFT_REQUIRE_SHARED_DATA();
  int files = 0;
  for (const auto& truth : shared_table("traces/TRUTH.tsv")) {
    const std::string& name = truth.at("local_name");
    if (!name.ends_with(".pftrace")) continue;
    SCOPED_TRACE(name);
    ++files;
    const std::string trace = shared_data("traces/" + name);
    const int slices = std::stoi(truth.at("complete_slices")) + std::stoi(truth.at("async_slices"));
    EXPECT_EQ(
        query("select (select count(*) from slice where not incomplete), (select count(*) "
              "from instant), (select count(*) from counter join track on id = track_id "
              "where cpu is null)",
              trace),
        std::to_string(slices) + "," + truth.at("instants") + "," + truth.at("counter_samples"));
    EXPECT_EQ(
        query("select s.name, count(*), sum(dur) from slice s join track t on t.id = track_id "
              "where not incomplete group by 1 order by 3 desc limit 1",
              trace),
        slices == 0
            ? ""
            : truth.at("top_name") + "," + truth.at("top_count") + "," + truth.at("top_total_ns"));
    // The table counts ids, also those with one end. It calls its figure for Chrome approximate.
    const double flows = std::stod(truth.at("flow_ids"));
    EXPECT_NEAR(std::stod(query("select count(distinct trace_id) + (select total(value) from stats "
                                "where name like 'flow_without_%') from flow",
                                trace)),
                flows, name.starts_with("chrome") ? flows / 200 : 0);
  }
  EXPECT_EQ(files, 3);
}

constexpr const char* kThreads =
    "select tid, t.name, pid, p.name from thread t join process p using (upid) "
    "where tid != 0 and t.name is not null";

TEST_F(RealFiles, OfTheSdkReadAsInPerfetto) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string trace = shared_data("traces/perfetto_sdk.pftrace");
  expect_same(
      "select name, category, ts, dur, depth from slice union all "
      "select name, category, ts, 0, null from instant",
      "select name, category, ts, dur, iif(dur = 0, null, depth) from slice", trace);
  const std::string value =
      "coalesce(int_value, printf('%.6f', real_value) || ifnull(string_value, ''))";
  expect_same("select ts, 'debug.' || key, " + value + " from slice join args using (arg_set_id)",
              "select ts, key, " + value + " from slice join args using (arg_set_id)", trace);
  for (const char* sql :
       {kThreads,
        "select a.ts, b.ts, trace_id from flow join slice a on a.id = slice_out "
        "join slice b on b.id = slice_in",
        "select name, ts, printf('%.6f', value) from counter join track t on t.id = track_id"}) {
    expect_same(sql, sql, trace);
  }
  EXPECT_EQ(run("weft summary " + trace).err, "");
}

TEST_F(RealFiles, OfChromeReadAsInPerfetto) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string trace = shared_data("traces/chrome_track_event.pftrace");
  // Perfetto pairs the overlapping slices of that name as a stack, against their ids.
  const std::string by_name =
      " from slice where dur > 0 and name != 'Graphics.Pipeline.DrawAndSwap' ";
  expect_same(
      "select name, count(*), sum(ts % 1000003), sum(dur), "
      "sum(extract_arg(arg_set_id, 'thread_dur'))" +
          by_name + "and not incomplete group by 1",
      "select name, count(*), sum(ts % 1000003), sum(dur), sum(thread_dur)" + by_name +
          "group by 1",
      trace);
  const std::string sums = ", count(*), sum(int_value % 1009), sum(length(string_value)) from ";
  expect_same(
      "select 'debug.' || replace(key, '.size()', '_size()')" + sums +
          "(select arg_set_id from slice union all select arg_set_id from instant) join args "
          "using (arg_set_id) where key not in ('thread_dur', 'step') and key not like 'source.%' "
          "and key not like 'task.posted_from.%' group by 1",
      "select key" + sums +
          "slice join args using (arg_set_id) where key like 'debug.%' and key != 'debug.step' "
          "group by 1",
      trace);
  expect_same(kThreads, kThreads, trace);
  EXPECT_EQ(
      query("select dur from slice where ts = 80664298377000 and name like '%DrawAndSwap'", trace),
      "48847000");
  EXPECT_EQ(query("select name, value from stats where name like '%_without_%' and name not like "
                  "'flow%' order by 1",
                  trace),
            "begin_without_end,240\nend_without_begin,102");
}

TEST_F(RealFiles, OfAndroidReadAsInPerfetto) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string trace = shared_data("traces/android_ftrace.pftrace");
  expect_same(
      "select ts, dur, cpu, ifnull(tid, 0), end_state, priority from sched left join thread "
      "using (utid) where end_state is not null",
      "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid) "
      "where dur >= 0",
      trace);
  expect_same(
      "select ts, cpu, iif(value < 0, 4294967295, value) from counter join track t on t.id = "
      "track_id",
      "select ts, cpu, cast(value as int) from counter join cpu_counter_track t on t.id = track_id",
      trace);
  const std::string names = "select tid, name from thread where tid != 0";
  expect_same(names, names, trace);
  EXPECT_EQ(query("select count(*) from sched", trace), "15267");
  EXPECT_EQ(run("weft summary " + trace).err, "");
}

TEST_F(AnyFile, ReadsBackFromOurOwnExport) {
  given(compact_trace() + thread_track(2, 7, 8, "ui") +
        slice(110, 190, 2, "draw",
              sub(22, "gfx") + flow(1) + arg("a.b[0]", num(4, -5)) + arg("r", real(5, 0.25))) +
        slice(360, 400, 2, "show", flow(1) + arg("s", sub(6, "x"))) +
        track(3, sub(2, "fps") + sub(8, sub(6, "Hz"))) +
        event(200, num(9, 4) + num(11, 3) + num(30, 60)));
  output_of("weft convert t.pftrace -o back.pftrace");
  for (const char* sql :
       {"select s.name, s.category, ts, dur, t.name, key, int_value, real_value, string_value from "
        "slice s join track t on t.id = track_id join args using (arg_set_id) where kind = "
        "'thread'",
        "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = "
        "slice_in",
        "select ts, name, unit, value from counter join track on id = track_id",
        "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid)",
        "select ts, dur, tid, state, woken_by from thread_state join thread using (utid)"}) {
    EXPECT_NE(rows(sql), "");
    EXPECT_EQ(query(sql, "back.pftrace"), rows(sql));
  }
}

TEST_F(AnyFile, TellsOfItsClocks) {
  given(packet(sub(6, num(2, 3) + reading(6, 150) + reading(3, 100) + reading(1, 9000))) +
        instant(200, 0, "mark"));
  const std::vector paths = {path("t.pftrace")};
  const TimeBase base = load_trace(paths, {}, foreign_formats()).time_base;
  EXPECT_EQ(*base[SystemClock::kMonotonic], 0);
  EXPECT_EQ(*base[SystemClock::kBoottime], 50);
  EXPECT_EQ(*base[SystemClock::kRealtime], 8900);
  EXPECT_FALSE(base[SystemClock::kMonotonicRaw]);
}

TEST_F(AnyFile, ThatBeginsLikeAPacketMayBeJson) {
  given("\n{\"traceEvents\": [" + std::string(200, ' ') +
        R"({"ph": "X", "name": "a", "ts": 1, "dur": 2, "pid": 1, "tid": 1}]})");
  EXPECT_EQ(rows("select name from slice"), "a");
}

TEST_F(AnyFile, SurvivesCutsAndFlippedBytes) {
  const std::string whole =
      packet(cleared() + sub(59, num(58, 64)) + sub(6, reading(6, 5) + reading(64, 5, num(3, 1)))) +
      compact_trace() + ucp_trace(Bpu::kBothTracks, 2) +
      bundle(2, print(1, 8, "B|7|a") + print(2, 8, "C|7|n|1") + ftrace(3, 8, 235, num(1, 9))) +
      event(4, sub(6, num(2, 'X') + num(3, 1)) + arg("j", sub(9, "[1]"))) +
      packet(at(5) + sub(7, sub(1, num(1, 2) + num(2, 1)) + sub(3, num(2, 1))));
  const std::vector paths = {path("t.pftrace")};
  std::mt19937 random(5);
  int with_slices = 0;
  constexpr int kRounds = 800;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes = whole;
    for (int flip = 0; flip <= round % 4; ++flip) {
      bytes[random() % bytes.size()] = static_cast<char>(random());
    }
    if (round % 5 == 0) bytes.resize(1 + random() % bytes.size());
    given(bytes);
    try {
      const Trace trace = load_trace(paths, {}, foreign_formats());
      with_slices += trace.slices.empty() ? 0 : 1;
      for (const Slice row : trace.slices.rows()) {
        ASSERT_TRUE(row.dur >= 0 && row.track_id.index() < trace.tracks.size()) << round;
      }
      for (const ThreadState row : trace.thread_states.rows()) ASSERT_GE(row.dur, 0) << round;
    } catch (const Error& error) {
      EXPECT_TRUE(contains(error.what(), "t.pftrace")) << round;
    }
  }
  EXPECT_GT(with_slices, kRounds * 3 / 4);
}

}  // namespace
}  // namespace weft::test::pf
