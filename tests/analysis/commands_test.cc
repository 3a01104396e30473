// weft query and weft summary, as a user runs them.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "support/shell.h"

namespace weft::test {
namespace {

constexpr const char* kEndless = "with recursive n(x) as (values (1) union all select x from n)";

/// With a recording that holds no events.
class QueryCommand : public ShellTest {
 protected:
  void SetUp() override { output_of("weft record -- true"); }
};

TEST_F(QueryCommand, PrintsEachFormat) {
  const std::string command = "weft query trace.weft -e 'select count(*) as n from slice'";
  EXPECT_EQ(output_of(command), "n\n-\n0");
  EXPECT_EQ(output_of(command + " --csv"), "n\n0");
  EXPECT_EQ(output_of(command + " --json"), R"([{"n": 0}])");
  EXPECT_EQ(run(command + " --csv --json").status, 2);
}

TEST_F(QueryCommand, CsvIsExactOnlyOnRequest) {
  const std::string command = "weft query trace.weft -e \"select '=1+1' as [@n], -1 as x\" ";
  EXPECT_EQ(output_of(command + "--csv"), "'@n,x\n'=1+1,-1");
  EXPECT_EQ(output_of(command + "--csv --exact"), "@n,x\n=1+1,-1");
  EXPECT_EQ(output_of(command + "--json"), R"([{"@n": "=1+1", "x": -1}])");
  EXPECT_EQ(run(command + "--exact").status, 2);
}

TEST_F(QueryCommand, LaterScriptsSeeEarlierViews) {
  EXPECT_EQ(output_of("weft query trace.weft --csv -e 'create view v as select 7 as x'"
                      " -e '-- a comment\nselect x from v'"),
            "x\n7");
}

TEST_F(QueryCommand, WrongSqlGetsOneMessage) {
  const Outcome outcome = run("weft query trace.weft --csv -e 'select duration from slice'");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err,
            "weft: SQL line 1, column 8: no such column: duration; did you mean dur?\n");
}

TEST_F(QueryCommand, ReadsAScriptHoweverItWasSaved) {
  write("script.sql", "-- report\n.schema flow\nselect 'a;\n.b' as x;\n\nselect\n2 as y");
  for (const std::string saved :
       {"cat", R"(sed 's/$/\r/; 1s/^/\xef\xbb\xbf/')", R"(tr '\n' '\r')", "iconv -t UTF-16",
        R"({ printf '\xfe\xff'; iconv -t UTF-16BE; })", "sed s/.schema/.SCHEMA/"}) {
    EXPECT_EQ(output_of(saved + " < script.sql | weft query trace.weft --csv"),
              "flow(slice_out INTEGER, slice_in INTEGER, instant_out INTEGER, instant_in INTEGER, "
              "trace_id INTEGER)\nx\n\"a;\n.b\"\n\ny\n2")
        << saved;
  }
}

TEST_F(QueryCommand, GivesTheSameRowsOnAnyNumberOfThreads) {
  std::string events = "[";
  for (int i = 0; i < 150'000; ++i) {
    events += fmt::format(R"({{"ph":"X","pid":1,"tid":1,"name":"n{}","ts":{},"dur":{}}},)", i % 11,
                          10 * i, i % 7);
  }
  write("many.json", events);
  const std::string query =
      "weft query many.json --csv -e 'select id from slice where dur > 5000 order by name desc;"
      " select id from slice where dur < 1000'";
  const std::string alone = output_of("WEFT_THREADS=1 " + query);
  EXPECT_EQ(std::ranges::count(alone, '\n'), 21'428 + 21'429 + 2);
  EXPECT_TRUE(alone == output_of("WEFT_THREADS=4 " + query));
}

TEST_F(QueryCommand, TheSchemaShowsUnits) {
  EXPECT_EQ(output_of("weft query trace.weft -e '.schema clock' -e '.schema trace_bounds'"),
            "clock(name TEXT, drift_ppm REAL [ppm], error_ns INTEGER [ns])\n"
            "trace_bounds(start_ts INTEGER [ns], end_ts INTEGER [ns], origin_ts INTEGER [ns])");
}

TEST_F(QueryCommand, AScriptStopsAtItsFirstError) {
  write("script.sql", "select 1 as a;\n\nselect\n  nothing_here;\nselect 3;\n");
  const Outcome outcome = run("cat script.sql | weft query trace.weft --csv");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "a\n1\n");
  EXPECT_TRUE(contains(outcome.err, "SQL line 4, column 3: no such column"));
}

TEST_F(QueryCommand, AFullDiskStopsTheQuery) {
  const Outcome outcome = run(std::string("weft query trace.weft --csv -e '") + kEndless +
                              " select x from n' > /dev/full");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "weft: cannot write the result: No space left on device\n");
}

TEST_F(QueryCommand, TheShellOutlivesErrorsAndInterrupts) {
  write("endless.sql", std::string(kEndless) + " select count(*) from n;\n");
  const std::string screen = output_of(R"(
    await() { timeout 60 sh -c "until grep -qs '$1' screen; do sleep 0.05; done"; }
    {
      await 'weft>'
      echo 'select * from slices;'
      cat endless.sql
      await 'running the query'
      printf '\003'
      await 'query cancelled'
      printf 'select\t1111 *\n 3 as x;\n.tables\n.quit\n'
    } | script --quiet --return --flush --command 'exec weft query trace.weft' screen)");
  EXPECT_TRUE(contains(screen, "did you mean slice?"));
  EXPECT_TRUE(contains(screen, "query cancelled"));
  EXPECT_TRUE(contains(screen, "3333"));
  EXPECT_TRUE(contains(screen, "task_run"));
}

using SummaryCommand = ShellTest;

TEST_F(SummaryCommand, SaysThatATraceIsEmpty) {
  EXPECT_TRUE(contains(output_of("weft record -- true; weft summary trace.weft"), "no events"));
}

TEST_F(SummaryCommand, AgreesWithSqlOnARealRecording) {
  WEFT_REQUIRE(std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd"), "needs pocl-opencl-icd");
  // PoCL would otherwise cache its kernels in the user's home.
  output_of("OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR='" WEFT_BINARY_DIR
            "/tests/pocl-cache'"
            " weft record -- infer --frame-count 12");
  output_of("weft summary trace.weft --json > summary.json");
  const auto figures = [&](const std::string& list) {
    return output_of("jq -r '" + list + " | map(tostring) | join(\",\")' summary.json");
  };
  EXPECT_EQ(figures(".streams[] | [.name, .frames, .typical_ns, .worst_ns, .missed]"),
            query("select stream, count(*), median(dur) filter (where status != 'dropped'),"
                  " max(dur) filter (where status != 'dropped'), sum(status = 'missed')"
                  " from frame"));
  EXPECT_EQ(figures("[[.slices[].count], [.slices[].self_ns] | add]"),
            query("select count(*), sum(dur) filter (where depth = 0) from slice"));
  EXPECT_EQ(figures("[[.tasks[].queue.total_ns], [.tasks[].execution.total_ns] | add]"),
            query("select sum(start_ts - submit_ts), sum(finish_ts - start_ts) from task"));

  const std::string text = output_of("weft summary trace.weft");
  EXPECT_TRUE(text.starts_with("camera: 12 frames")) << text;
  EXPECT_TRUE(text.ends_with("Lost: none")) << text;
}

}  // namespace
}  // namespace weft::test
