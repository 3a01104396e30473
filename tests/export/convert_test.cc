// `weft convert`, and `weft record -o`, from the shell.
#include <fmt/core.h>

#include <filesystem>

#include "base/shell_words.h"
#include "base/text.h"
#include "export/perfetto_test.h"

namespace weft::test {
namespace {

using Convert = ShellTest;

TEST_F(Convert, RefusesAnOutputOfNoKnownFormat) {
  const Outcome unknown = run("weft convert missing.weft -o out.svg");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(contains(unknown.err, "out.svg"));
  EXPECT_TRUE(contains(unknown.err, ".pftrace or .perfetto-trace"));

  const Outcome none = run("weft convert missing.weft");
  EXPECT_EQ(none.status, 2);
  EXPECT_TRUE(contains(none.err, "-o trace.pftrace"));
  EXPECT_EQ(output_of("ls"), "");
}

TEST_F(Convert, KnowsAFormatByItsExtensionInAnyCase) {
  write("in.json", "[]");
  EXPECT_EQ(output_of("for name in a.HTML a.Vcd a.JSON a.TXT; do weft convert -i in.json -o $name; "
                      "head -c 5 $name; done"),
            "<!doc$vers{\"traweft ");
  for (const char* name : {"html", "a.weft", "a.html.gz"})
    EXPECT_EQ(run(fmt::format("weft convert in.json -o {}", name)).status, 2) << name;
}

TEST_F(Convert, RefusesOptionsThatItCannotHonour) {
  write("in.json", "[]");
  for (const auto& [words, message] :
       {std::pair{"in.json -o a.json -m tasks", "use task or thread"},
        {"in.json -o a.vcd -m thread", "--view is only for a .json file"},
        {"in.json -o a.vcd --frame-bits 0", "from 1 to 63"},
        {"in.json -o a.vcd --frame-bits 64", "from 1 to 63"},
        {"in.json -o a.html -t 33333", "--threshold"},
        {"-i in.json -o in.json", "would replace the trace"},
        {"in.json -o a.vcd --per step", "only for a report or for Perfetto"},
        {"-o a.html", "name a trace to read"}}) {
    const Outcome outcome = run(fmt::format("weft convert {}", words));
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_TRUE(contains(outcome.err, message));
  }
  EXPECT_EQ(output_of("ls"), "in.json");
}

TEST_F(Convert, RecordWritesAReportOrWaveformsDirectly) {
  EXPECT_TRUE(
      contains(run("weft record -o 'my run.vcd' -- tour").err, "next: gtkwave 'my run.gtkw'"));
  output_of("weft record -o run.html -- tour");
  EXPECT_EQ(output_of("ls"), "my run.gtkw\nmy run.vcd\nrun.html");
}

TEST_F(Convert, ChecksTheOutputBeforeItReads) {
  const Outcome outcome = run("weft convert missing.weft -o nowhere/out.pftrace");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "weft: cannot write nowhere/out.pftrace: No such file or directory\n");
}

TEST_F(Convert, KeepsTheOldOutputWhenTheInputIsBad) {
  write("notes.txt", "no trace");
  write("out.pftrace", "old");
  EXPECT_EQ(run("weft convert notes.txt -o out.pftrace").status, 1);
  EXPECT_EQ(read("out.pftrace"), "old");
  EXPECT_EQ(output_of("ls"), "notes.txt\nout.pftrace");
}

TEST_F(Convert, ReportsAFullDisk) {
  output_of("weft record -o trace.weft -- true; ln -s /dev/full out.pftrace");
  const Outcome outcome = run("weft convert trace.weft -o out.pftrace");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "out.pftrace: No space left on device"));
}

class ConvertInfer : public PerfettoTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd"), "needs pocl-opencl-icd");
    PerfettoTest::SetUp();
  }

  void record(const std::string& output) const {
    output_of(
        fmt::format("OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR={} "
                    "weft record -o {} -- infer --frame-count 20 --fps 0",
                    shell_quote(WEFT_BINARY_DIR "/tests/pocl-cache"), output));
  }

  /// Both give one column, in which some row is expected.
  void expect_same(const std::string& in_weft, const std::string& in_perfetto,
                   const std::string& trace) const {
    const std::string rows = query(in_weft + " order by 1", trace);
    EXPECT_NE(rows, "") << in_weft;
    EXPECT_EQ(perfetto(in_perfetto + " order by 1"), rows) << in_weft;
  }

  void expect_same_contents(const std::string& trace) const {
    EXPECT_EQ(perfetto(kImportProblems), "");
    const std::string events =
        "select ts || '+' || dur || ':' || hex(category) || ':' || hex(name)";
    expect_same(events +
                    " from (select ts, dur, category, name from slice union all "
                    "select ts, 0, category, name from instant)",
                events + " from slice where category not glob 'weft.*'", trace);
    expect_same(
        "select ts || '+' || dur || ':' || hex(name) from task_run "
        "join task on task.id = task_id",
        "select ts || '+' || dur || ':' || hex(name) from slice "
        "where category = 'weft.task_run'",
        trace);
    expect_same("select ts || '+' || ifnull(dur, 0) from frame",
                "select ts || '+' || dur from slice where category = 'weft.frame'", trace);
    const std::string samples = "select ts || '=' || cast(value as int) from counter";
    expect_same(samples, samples, trace);
    const std::string flows =
        "select a.ts || '>' || b.ts from flow join slice a on a.id = slice_out "
        "join slice b on b.id = slice_in where a.category not glob 'weft.*'";
    expect_same(flows, flows, trace);
  }
};

TEST_F(ConvertInfer, PerfettoAgreesWithWeftQuery) {
  record("trace.weft");
  output_of("weft convert trace.weft -o trace.pftrace");
  expect_same_contents("trace.weft");
  expect_same(
      "select count(create_ts) + count(submit_ts) + count(wait_ts) + count(done_ts) + "
      "count(release_ts) + (select count(*) from task_run) - count(*) from task",
      "select count(*) from flow join slice on slice.id = slice_out "
      "where category in ('weft.task_stage', 'weft.task_run')",
      "trace.weft");

  // A window cuts frames, tasks and flows in two.
  const std::string from = query(
      "select (select ts from frame where number = 10) - min(ts) from "
      "slice");
  const std::string window = fmt::format("trace.weft --from {}ns", from);
  output_of(fmt::format("weft convert {} -o trace.pftrace", window));
  expect_same_contents(window);
}

TEST_F(ConvertInfer, RecordWritesForPerfettoDirectly) {
  record("trace.pftrace");
  EXPECT_EQ(perfetto(kImportProblems), "");
  EXPECT_EQ(perfetto("select count(*) from slice where category = 'weft.frame'"), "20");
}

}  // namespace
}  // namespace weft::test
