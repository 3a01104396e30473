#include <gtest/gtest.h>

#include <limits>

#include "analysis/sql_support.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

Trace small_trace() {
  TraceBuilder builder;
  const ProcessId app = builder.add(Process{.pid = 7, .name = builder.text("app")});
  const TrackId track = builder.track_of(builder.add_thread({app, 8, builder.text("infer")}));
  const ArgSetId args = builder.begin_args();
  builder.add_arg(builder.text("rows"), int64_t{224});
  builder.add_arg(builder.text("scale"), 0.5);
  builder.add_arg(builder.text("layout"), builder.text("nchw"));
  builder.add(
      Slice{.ts = Timestamp(100), .dur = 50, .name = builder.text("outer"), .track_id = track});
  builder.add(Slice{.ts = Timestamp(110),
                    .dur = 20,
                    .name = builder.text("conv"),
                    .track_id = track,
                    .arg_set_id = args});
  const TrackId pool = builder.counter_track(app, {}, builder.text("pool"));
  builder.add(Counter{Timestamp(120), pool, std::numeric_limits<int64_t>::max()});
  builder.add(Counter{Timestamp(130), pool, 2.0});
  builder.add(
      Task{.name = builder.text("copy"), .kind = TaskKind::kTransfer, .create_ts = Timestamp(105)});
  builder.add(Task{.name = builder.text(""), .create_ts = Timestamp(106)});
  return std::move(builder).finish();
}

class Sql : public testing::Test {
 protected:
  std::string rows(const std::string& script) { return rows_of(database_, script); }
  std::string error(const std::string& script) { return error_of(database_, script); }

  const Trace trace_ = small_trace();
  sql::Database database_{trace_};
};

TEST_F(Sql, HasThePromisedColumns) {
  for (const char* query : {
           "upid, pid, name from process",
           "utid, upid, tid, name from thread",
           "id, name, kind, utid, device from track",
           ("id, ts, dur, name, category, track_id, depth, parent_id, frame_id, task_id, "
            "incomplete, arg_set_id from slice"),
           "id, ts, name, category, track_id, arg_set_id from instant",
           "arg_set_id, key, int_value, real_value, string_value from args",
           "slice_out, slice_in from flow",
           "ts, track_id, value from counter",
           "ts, track_id, source, level, message from log",
           "ts, dur, cpu, utid, end_state from sched",
           "ts, dur, utid, state, waker_utid from thread_state",
           "id, stream, number, ts, dur, deadline_ns, status from frame",
           ("id, name, kind, upid, frame_id, device, create_ts, submit_ts, start_ts, finish_ts, "
            "wait_ts, done_ts, release_ts from task"),
           "task_id, device, engine, ts, dur from task_run",
           "task_id, after_task_id from task_dep",
           "source, ts, dur, events, reason from loss",
           "name, value from stats",
           "name, drift_ppm, error_ns from clock",
       }) {
    EXPECT_NO_THROW(rows(std::string("select ") + query)) << query;
  }
}

TEST_F(Sql, UnknownIsNull) {
  EXPECT_EQ(rows("select id, name, category, parent_id, incomplete from slice"),
            "0,outer,,,0\n1,conv,,0,0");
  EXPECT_EQ(rows("select name, kind, create_ts, start_ts from task"),
            "copy,transfer,105,\n\"\",,106,");
}

TEST_F(Sql, ValuesKeepTheirTypes) {
  EXPECT_EQ(rows("select key, int_value, real_value, string_value from args"),
            "rows,224,,\nscale,,0.5,\nlayout,,,nchw");
  EXPECT_EQ(rows("select value, typeof(value) from counter"),
            "9223372036854775807,integer\n2.0,real");
}

TEST_F(Sql, TraceBoundsSpanTheEvents) {
  EXPECT_EQ(rows("select start_ts, end_ts, origin_ts from trace_bounds"), "100,150,100");
}

TEST_F(Sql, RunsSeveralStatementsWithViewsAndTables) {
  EXPECT_EQ(csv_of(database_,
                   "create view long as select * from slice where dur > 30; -- a comment\n"
                   "create temp table mine as select name from long;;"
                   "select * from mine; select count(*) as n from long /* the end */"),
            "name\nouter\n\nn\n1\n");
}

TEST_F(Sql, ExtractArgFindsEachType) {
  EXPECT_EQ(rows("select extract_arg(arg_set_id, 'rows'), extract_arg(arg_set_id, 'scale'),"
                 " extract_arg(arg_set_id, 'layout'), extract_arg(arg_set_id, 'other') from slice"),
            ",,,\n224,0.5,nchw,");
  EXPECT_EQ(rows("select extract_arg(1 << 32, 'rows'), extract_arg(-1, 'rows')"), ",");
}

TEST_F(Sql, PercentilesAreValuesThatOccurred) {
  rows(
      "create table t as with recursive n(x) as"
      " (values (1000) union all select x - 1 from n where x > 1) select x from n;"
      "insert into t values (null)");
  EXPECT_EQ(rows("select percentile(x, 0), percentile(x, 7), median(x), percentile(x, 99),"
                 " percentile(x, 99.9), percentile(x, 100) from t"),
            "1,70,500,990,999,1000");
  EXPECT_EQ(rows("select median(x + (1 << 62)) - (1 << 62), median(x / 8.0) from t"), "500,62.5");
  EXPECT_EQ(rows("select median(x) is null from t where x < 0"), "1");
  EXPECT_TRUE(contains(error("select percentile(x, 101) from t"), "0 to 100"));
  EXPECT_TRUE(contains(error("select percentile(x, x % 100) from t"), "the same percent"));
  EXPECT_TRUE(contains(error("select median(name) from slice"), "not text"));
}

TEST_F(Sql, FormatsDurations) {
  EXPECT_EQ(rows("select format_duration(8100000), format_duration(849.6), format_duration(null),"
                 " format_duration(1e30)"),
            "8.10 ms,850 ns,,");
}

TEST_F(Sql, ErrorsGiveAPositionAndAdvice) {
  EXPECT_EQ(error("select 1;\nselect 'é', nmae from slice"),
            "SQL line 2, column 13: no such column: nmae; did you mean name?");
  EXPECT_EQ(error("select s.duration from slice s"),
            "SQL line 1, column 8: no such column: s.duration; did you mean dur?");
  EXPECT_EQ(error("select colour from flow"),
            "SQL line 1, column 8: no such column: colour; flow has slice_out, slice_in, "
            "instant_out, instant_in, trace_id");
  EXPECT_EQ(error("select * from Slices"),
            "SQL line 1: no such table: Slices; did you mean slice?");
  EXPECT_EQ(error("select * form slice"), "SQL line 1, column 10: near \"form\": syntax error");
  EXPECT_EQ(error("select 1;\n\nselect abs(-9223372036854775808)"), "SQL line 3: integer overflow");
  EXPECT_TRUE(contains(error("select * from kernels"),
                       "the tables are args, binary, bpu_trace, callsite, cause,"));
  EXPECT_TRUE(contains(error("select f.ts from flow f, slice"),
                       "flow has slice_out, slice_in, instant_out, instant_in, trace_id;"));
  EXPECT_TRUE(contains(error("select medain(dur) from slice"), "did you mean median?"));
  EXPECT_TRUE(contains(error("select name from slice, track"), "as in TABLE.name"));
  EXPECT_TRUE(contains(error("delete from slice"), "read-only"));
  EXPECT_TRUE(contains(error(std::string("select 1;\0select 2", 18)), "column 10: a NUL byte"));
}

TEST_F(Sql, AdviceKnowsTheUsersViews) {
  rows("create temp view costs as select dur as price from slice");
  EXPECT_TRUE(contains(error("select prize from costs"), "did you mean price?"));
}

TEST_F(Sql, ACancelledQueryLeavesTheDatabaseUsable) {
  const auto printer = sql::make_table_printer([](std::string_view) {});
  int calls = 0;
  EXPECT_THROW(database_.run("with recursive n(x) as (values (1) union all select x from n)"
                             " select count(*) from n",
                             *printer, 1, [&] { return ++calls < 3; }),
               Error);
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(rows("select count(*) from slice"), "2");
}

TEST(SqlScript, IsUnfinishedInsideAStatementOrComment) {
  for (const char* script :
       {"select 1", "select ';", "select 1; select", "/* ;", "select 1 -- ;"}) {
    EXPECT_TRUE(sql::is_unfinished(script)) << script;
  }
  for (const char* script : {"", "-- note\n", "select 1;", "select 1; /* note */\n"}) {
    EXPECT_FALSE(sql::is_unfinished(script)) << script;
  }
}

}  // namespace
}  // namespace weft::test
