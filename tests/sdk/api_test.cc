#include "support/tour.h"

namespace weft::test {
namespace {

using Api = TourTest;

TEST_F(Api, RecordsEveryKindOfEvent) {
  output_of("weft record -- tour");
  expect_tour("trace.weft");
}

TEST_F(Api, WorksOnTheSystemClock) {
  output_of("weft record --clock system -- tour");
  expect_tour("trace.weft");
  EXPECT_EQ(query("select name, error_ns from clock order by 1 limit 1"), "boottime,0");
}

TEST_F(Api, CreatesNothingAndEvaluatesNothingOutsideACapture) {
  EXPECT_EQ(output_of("tour; scenario categories; ls -A"), "0");
  EXPECT_EQ(output_of("WEFT_CAPTURE=$PWD/gone scenario categories 2>&1; ls -A"), "0");
}

TEST_F(Api, FormatsLogsAsPrintfDoes) {
  output_of("weft record -- scenario logs >expected");
  EXPECT_EQ(query("select message from log") + "\n", read("expected"));
}

TEST_F(Api, CopiesTextAndMarksWhatItCuts) {
  output_of("weft record -- scenario texts");
  const std::string values = "from instant join args using (arg_set_id) where name";
  EXPECT_EQ(
      query("select '<' || substr(string_value, 1, 9) || '>' " + values + " not like 'long%'"),
      "<before>\n<after!!!!>\n<(null)>\n<>\n<a\uFFFD>");
  EXPECT_EQ(
      query("select length(string_value), substr(string_value, -1) " + values + " = 'longest'"),
      "1023,x");
  EXPECT_EQ(query("select count(*), max(int_value) " + values +
                  " = 'long' and (string_value like '€%...' or key = 'last')"),
            "8,8");
  EXPECT_EQ(query("select * from stats"), "invalid_utf8_replaced,1");
}

TEST_F(Api, ZeroedHandlesDoNothing) {
  EXPECT_TRUE(contains(run("weft record -- scenario zeroed_handles").err, ": 0 events"));
}

TEST_F(Api, SwitchesACategoryFromCode) {
  output_of("weft record -- scenario switches");
  EXPECT_EQ(query("select name, group_concat(int_value, ' '), max(incomplete) from slice join args "
                  "using (arg_set_id) group by 1"),
            "dynamic,0 2,0\nother,0 1 2 3,0\nstatic,0 2,0");
  EXPECT_EQ(query("select * from stats"), "");
}

TEST_F(Api, MarksScopesThatWereNotEndedProperly) {
  output_of("weft record -- scenario unbalanced");
  EXPECT_EQ(query("select name, depth, incomplete from slice"),
            "thrown,0,0\nouter,0,0\ninner,1,1\nfirst,0,0\nsecond,1,0\nthird,2,0\nfirst,0,0\nsecond,"
            "1,0\nthird,2,0\nnever ended,0,1");
  EXPECT_EQ(query("select * from stats"), "begin_without_end,2");
}

TEST_F(Api, CountsScopesBeyondTheDepthLimit) {
  EXPECT_TRUE(contains(run("weft record -- scenario recurse 1000").err, "lost 744 events"));
  EXPECT_EQ(query("select count(*), max(depth), max(incomplete) from slice"), "256,255,0");
  EXPECT_EQ(query("select reason, sum(events) from loss"), "too_deep,744");
  EXPECT_EQ(query("select count(*) from counter"), "20000");
}

TEST_F(Api, KeepsNamesBeyondTheCatalogue) {
  output_of("weft record --disable 'name 2999?' -- scenario many_names 30000");
  EXPECT_EQ(query("select count(*), sum(name = 'name ' || int_value) from slice join args using "
                  "(arg_set_id) where category = 't'"),
            "29990,29990");
  EXPECT_EQ(query("select name, string_value from slice join args using (arg_set_id) where "
                  "category = 'late'"),
            "site,text");
  EXPECT_EQ(query("select name, value from counter join track on id = track_id"), "one,1\ntwo,2");
  EXPECT_EQ(query("select message from log union all select stream from frame union all select "
                  "name from stats"),
            "log 1\nlate stream");
}

TEST_F(Api, FramesAndTasksCrossProcesses) {
  output_of("weft record -- scenario handover");
  EXPECT_EQ(query("select number, status, begin_utid != end_utid from frame"), "10,ok,1\n11,ok,1");
  EXPECT_EQ(query("select number from task_frame join frame on id = frame_id"), "10\n11");
  EXPECT_EQ(query("select name, engine, ts between submit_ts and done_ts from task join task_run "
                  "on id = task_id"),
            "batch,core0,1\nbatch,core1,1");
}

TEST_F(Api, ThreadsKeepANameGivenAfterTheirFirstEvent) {
  output_of("weft record -- scenario renamed");
  EXPECT_EQ(query("select name from thread"), "named late");
}

TEST_F(Api, DoesNotMoveRunsByMoreThanTheirClockCanErr) {
  output_of("weft record -- scenario early_done");
  EXPECT_EQ(query("select name, create_ts < start_ts + 1000, finish_ts < done_ts from task"),
            "twice,1,1\nearly,1,0");
  EXPECT_EQ(query("select name from stats"), "");
}

TEST_F(Api, PutsSlicesOnThreadsLongAfterwards) {
  const std::string told = output_of("weft record -- scenario thread_slices");
  const std::string slices = R"(
      select s.name, depth, number, tid = pid, string_value
      from slice s join track on track.id = track_id join thread using (utid)
        join process on process.upid = thread.upid
        left join frame on frame.id = frame_id left join args using (arg_set_id) order by 1)";
  EXPECT_EQ(query(slices), "backward,0,,0,\nhelped,0,7,0,\nnested,1,7,1,b\nouter,0,7,1,");
  EXPECT_EQ(query("select tid, ts, dur from slice join track on track.id = track_id "
                  "join thread using (utid) where slice.name = 'helped'"),
            told);
  EXPECT_EQ(query("select * from stats"), "negative_duration_clamped,1");
  EXPECT_EQ(query(slices, "trace.weft --to 1s"), query(slices));
}

TEST_F(Api, RepairsAndReportsBadDeviceClocks) {
  output_of("weft record -- scenario wrong_clocks");
  EXPECT_EQ(
      query("select start_ts - submit_ts, finish_ts - start_ts from task where name = 'early'"),
      "0,100000");
  EXPECT_EQ(query("select * from stats"), "clock_guessed,1\ntask_run_moved_after_submit,1");
  EXPECT_EQ(query("select error_ns > 30e6 from clock where name = 'early'"), "1");
  EXPECT_EQ(query("select name from clock where error_ns is null"), "unsynced");
  EXPECT_TRUE(
      contains(run("weft query trace.weft -e 'select 1'").err, "\"unsynced\" has too few syncs"));
}

}  // namespace
}  // namespace weft::test
