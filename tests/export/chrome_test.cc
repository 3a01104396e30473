// Chrome JSON is judged by Perfetto's processor too, which knows a file by its content.
#include <fcntl.h>
#include <fmt/format.h>
#include <cmath>
#include <random>
#include <set>

#include "base/file.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "export/chrome/writer.h"
#include "export/perfetto_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class ChromeJson : public PerfettoTest {
 protected:
  void write_json(const Trace& trace, chrome::View view) const {
    chrome::write_trace(trace, view,
                        File::open(path("trace.pftrace"), O_WRONLY | O_CREAT | O_TRUNC));
    EXPECT_EQ(perfetto(kImportProblems), "");
  }

  /// "row: name start+length", and deeper ones with a dot for each level.
  std::string rows() const {
    return perfetto(
        R"(select thread.name || ': ' || substr('......', 1, depth) || slice.name || ' ' || ts || '+' || dur
        from slice join thread_track on thread_track.id = track_id join thread using (utid)
        order by thread.name, ts, depth)");
  }

  static Trace one_task() {
    Sketch sketch;
    const ThreadId host = sketch.thread;
    const TaskId task = sketch.trace().tasks.add({.name = sketch.text("conv"),
                                                  .device = sketch.text("npu"),
                                                  .create_ts = Timestamp(10),
                                                  .submit_ts = Timestamp(20),
                                                  .wait_ts = Timestamp(25),
                                                  .done_ts = Timestamp(80),
                                                  .release_ts = Timestamp(90),
                                                  .create_utid = host,
                                                  .submit_utid = host,
                                                  .wait_utid = host,
                                                  .done_utid = host,
                                                  .release_utid = host});
    sketch.run(task, sketch.engine("core0"), 30, 40);
    const SliceId relu = sketch.slice(sketch.engine("core0"), "relu", 40, 10);
    sketch.trace().slices.at<&Slice::task_id>(relu) = task;
    sketch.slice(sketch.main, "infer", 0, 100);
    return std::move(sketch).finish();
  }
};

TEST_F(ChromeJson, TheTaskViewHasARowForEachTaskWithItsStages) {
  write_json(one_task(), chrome::View::kTask);
  EXPECT_EQ(rows(), R"(conv, task 0: conv 10+80
conv, task 0: .created 10+10
conv, task 0: .queued 20+10
conv, task 0: ..wait 25+0
conv, task 0: .running 30+40
conv, task 0: ..conv 30+40
conv, task 0: ...relu 40+10
conv, task 0: .finished 70+10
conv, task 0: .done 80+10
main: infer 0+100)");
}

TEST_F(ChromeJson, TheThreadViewHasThemWhereTheyHappened) {
  write_json(one_task(), chrome::View::kThread);
  EXPECT_EQ(rows(), R"(core0: conv 30+40
core0: .relu 40+10
main: infer 0+100
main: .create conv 10+0
main: .submit conv 20+0
main: .wait conv 25+0
main: .done conv 80+0
main: .release conv 90+0)");
}

TEST_F(ChromeJson, TextStaysTextAndEveryNumberIsJson) {
  Sketch sketch;
  Trace& rows = sketch.trace();
  const std::string name = "</script> \"a\\b\"\n\x01 {} \xff";
  const ArgSetId args(0);
  rows.args.add({args, sketch.text("rate"), std::numeric_limits<double>::infinity()});
  rows.args.add({args, sketch.text(name), sketch.text(name)});
  rows.slices.add({.ts = Timestamp(0),
                   .dur = 5,
                   .name = sketch.text(name),
                   .track_id = sketch.main,
                   .arg_set_id = args});
  const TrackId counter = rows.tracks.add({.name = sketch.text(name), .kind = TrackKind::kCounter});
  rows.counters.add({Timestamp(1), counter, std::nan("")});
  rows.counters.add({Timestamp(2), counter, 1.5});
  write_json(std::move(sketch).finish(), chrome::View::kTask);
  EXPECT_EQ(
      output_of(
          R"(jq -j '.traceEvents[] | select(.ph == "X") | .name, .args[.name], .args.rate' trace.pftrace)"),
      to_utf8(name) + to_utf8(name) + "inf");
  EXPECT_EQ(perfetto("select value = 1.5 from counter"), "1");
}

TEST_F(ChromeJson, SlicesThatOverlapInAnyWayKeepTheirNanoseconds) {
  constexpr Timestamp kEpoch(1'700'000'000 * kSecond);
  constexpr Duration kDay = 86'400 * kSecond;
  Sketch sketch;
  sketch.trace().origin = sketch.trace().start = sketch.trace().end = kEpoch;
  std::mt19937 random(1);
  std::multiset<std::pair<Duration, Duration>> slices;
  while (slices.size() < 600) {
    const Duration ts = kDay + static_cast<Duration>(random() % 400);
    sketch.slice(sketch.main, "work", kEpoch.ns() + ts, slices.emplace(ts, random() % 60)->second);
  }
  std::string expected;
  for (const auto& [ts, dur] : slices) expected += fmt::format("{}|{}\n", ts, dur);
  write_json(std::move(sketch).finish(), chrome::View::kThread);
  EXPECT_EQ(perfetto("select ts, dur from slice order by 1, 2") + '\n', expected);
}

TEST_F(ChromeJson, AThousandInstantsAtOneTimeAreAllKept) {
  Sketch sketch;
  for (int i = 0; i < 1000; ++i)
    sketch.trace().instants.add(
        {.ts = Timestamp(5), .name = sketch.text("tick"), .track_id = sketch.main});
  write_json(std::move(sketch).finish(), chrome::View::kThread);
  EXPECT_EQ(perfetto("select count(*) from slice"), "1000");
}

TEST_F(ChromeJson, BothViewsOfEverySampleImportCleanWithEverySlice) {
  WEFT_REQUIRE_SHARED_DATA();
  std::vector<std::string> samples = {WEFT_SOURCE_DIR "/tests/data/v1.weft",
                                      shared_data("tiovx-synthetic/pipeline.bin")};
  for (const char* folder : {"traces", "xrt", "xrt-synthetic"}) {
    for (const auto& entry : std::filesystem::directory_iterator(shared_data(folder))) {
      if (entry.path().extension() != ".tsv") samples.push_back(entry.path());
    }
  }
  for (const std::string& sample : samples) {
    const std::string expected = query(
        "select (count(*) + (select count(*) from instant)) || ' ' || ifnull(sum(dur), 0) from "
        "slice",
        shell_quote(sample));
    for (const char* view : {"task", "thread"}) {
      SCOPED_TRACE(sample + ' ' + view);
      output_of(fmt::format("weft convert -m {} -i {} -o out.json; mv out.json trace.pftrace", view,
                            shell_quote(sample)));
      EXPECT_EQ(perfetto(kImportProblems +
                         " union all select count(*) || ' ' || ifnull(sum(dur), 0) from slice "
                         "where ifnull(category, '') not glob 'weft.*'"),
                expected);
    }
  }
}

TEST_F(ChromeJson, ArrowsJoinTheirSlices) {
  output_of("weft convert -m Thread '" WEFT_SOURCE_DIR
            "/tests/data/v1.weft' -o out.json; mv out.json trace.pftrace");
  EXPECT_EQ(perfetto("select a.name, b.name from flow join slice a on a.id = slice_out join slice "
                     "b on b.id = slice_in"),
            "load|report");
}

}  // namespace
}  // namespace weft::test
