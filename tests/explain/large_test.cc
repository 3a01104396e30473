// Traces that are large enough for threads, and for paths that come in batches.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "explain/sketch.h"
#include "export/text/writer.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class LargeTrace : public ShellTest {
 protected:
  Sketch sketch_;
  Actor& first_ = sketch_.actor("first", 0);
  Actor& second_ = sketch_.actor("second", 1);
};

TEST_F(LargeTrace, HasTheSameAnswerWithAnyNumberOfThreads) {
  const Actor& hog = sketch_.actor("hog", 1, "hog");
  for (int number = 0; number < 6000; ++number) {
    const FrameId frame = first_.until(number * 1000).begin(number, first_.now, 1200);
    first_.work_for(frame, "pre" + std::to_string(number % 7), 100 + number % 13 * 60);
    second_.until(first_.now, &first_).work_for(frame, [&] {
      second_.run("detect", 500).wait_for_cpu(number % 10 == 0 ? 1500 : 1, &hog).run("post", 200);
    });
    second_.end(frame);
  }
  const Trace trace = sketch_.finish();
  ASSERT_TRUE(explain::Index(trace, {}).is_large());
  text::write_trace(trace, File::open(path("trace.txt"), O_WRONLY | O_CREAT));
  EXPECT_EQ(output_of(R"(
      for count in 1 5; do WEFT_THREADS=$count weft explain trace.txt --json >$count.json; done
      cmp 1.json 5.json && jq '.streams[0].slow | length > 4096' 5.json)"),
            "true");
}

TEST_F(LargeTrace, OfVeryManyGuessedFramesTheSlowestAreGrouped) {
  sketch_.scheduler = Sketch::Scheduler::kNone;
  for (int number = 0; number < 125'000; ++number)
    first_.run("step", number % 5 < 3 ? 10 : 20 + number);
  first_.run("step", 19);
  const Trace trace = sketch_.finish();

  const explain::Explanation guessed(trace, {});
  const explain::Stream& stream = guessed.streams().front();
  EXPECT_EQ(stream.all_slow.size(), 50'001U);
  EXPECT_EQ(stream.slow.size(), 50'000U);
  EXPECT_EQ(stream.slow.back().unit.index(), 124'999U);
  EXPECT_TRUE(contains(list_limits(guessed).back(), "slowest 50,000 of 50,001 slow frames"));
  EXPECT_EQ(explain::Explanation(trace, {.per = "step"}).streams().front().slow.size(), 50'001U);
}

TEST_F(LargeTrace, ALongPathKeepsEveryStepAndLead) {
  for (int number = 0; number < 6; ++number) {
    const FrameId frame = first_.begin(number, first_.now);
    first_.work_for(frame, [&] {
      for (int i = 0; i < 12'000; ++i) {
        const bool is_robbed = number == 3 && i == 5000;
        first_.charged = is_robbed ? 0.5 : 1;
        first_.run(i % 2 == 0 ? "even" : "odd", is_robbed ? 400'000 : 10);
      }
    });
    first_.end(frame);
  }
  const Trace trace = sketch_.finish();
  EXPECT_EQ(verdicts(trace), "3: steal cpu 0 +200000\n");

  const explain::Explanation explanation(trace, {});
  const explain::SlowFrame& frame = explanation.streams().front().slow.front();
  EXPECT_EQ(explanation.path_of(frame).size(), 12'000U);
  EXPECT_EQ(explanation.path_of(frame, 12'000).size(), 12'000U);
  const std::vector<explain::Step> coarse = explanation.path_of(frame, 100);
  EXPECT_LE(coarse.size(), 100U);
  const explain::Unit unit = explanation.index().units[frame.unit];
  Timestamp reached = unit.ts;
  for (const explain::Step& step : coarse)
    EXPECT_EQ(step.ts, std::exchange(reached, step.ts + step.dur));
  EXPECT_EQ(reached, unit.end());
}

}  // namespace
}  // namespace weft::test
