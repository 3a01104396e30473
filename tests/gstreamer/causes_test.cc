// What explain says of scripted pipelines.
#include <gtest/gtest.h>

#include "analysis/explain/report/report.h"
#include "explain/sketch.h"
#include "support/shell.h"

namespace weft::test {
namespace {

constexpr Us kFrameTime = 30'000;
constexpr int kFrameCount = 60;
constexpr std::string_view kClock = "wait for the clock";

class ScriptedPipeline : public testing::Test {
 protected:
  /// camera ! q, which holds two frames ! slow
  void fill_queue(bool knows_wakers) {
    constexpr Us kWork = 50'000;
    for (int number = 0; number < kFrameCount; ++number) {
      const FrameId frame =
          source_.until(number * kFrameTime).begin(number, number * kFrameTime, 60'000);
      source_.work_for(frame, [&] {
        source_.run("filter", 50).in_slice("q", [&] {
          source_.run(50).until((number - 2) * kWork + 100, knows_wakers ? &sink_ : nullptr);
        });
      });
      sink_.until(source_.now, &source_).work_for(frame, "slow", kWork).end(frame);
    }
  }

  void wait_for_clock(Actor& actor, Us ts, Us hogged = 0) {
    actor.in_slice(kClock, [&] {
      actor.until(ts).run(5);
      if (hogged != 0) actor.wait_for_cpu(hogged, &hog_);
    });
  }

  /// A file plays through a queue, ten frames ahead of the clock.
  void play(int hogged_frame) {
    constexpr Us kAhead = 10 * kFrameTime;
    for (int number = 0; number < kFrameCount; ++number) {
      const Us begin = number * kFrameTime;
      const FrameId frame = source_.until(begin).begin(number, begin, kAhead + number % 7 * 1000);
      source_.work_for(frame, [&] { source_.run("decode", 500).run("q", 10); });
      sink_.until(source_.now, &source_).work_for(frame, "sink", 10).end(frame);
      wait_for_clock(sink_, begin + kAhead, number == hogged_frame ? 130'000 : 0);
      sink_.work_for(frame, "sink", 20);
    }
  }

  std::string text() {
    TraceBuilder& builder = sketch_.builder;
    for (const SliceId id : builder.table<Slice>().ids()) {
      builder.at<&Slice::category>(id) =
          sketch_.text(builder[id].name == sketch_.text(kClock) ? "clock" : "gstreamer");
    }
    builder.add(Track{.name = sketch_.text("q"),
                      .kind = TrackKind::kCounter,
                      .category = sketch_.text("gstreamer")});
    trace_ = sketch_.finish();
    return as_text(explain::Explanation(trace_, {}), {});
  }

  Sketch sketch_;
  Actor& source_ = sketch_.actor("source");
  Actor& sink_ = sketch_.actor("q:src", 1);
  Actor& hog_ = sketch_.actor("hog", 1, "hog");
  Trace trace_;
};

class FullQueue : public ScriptedPipeline, public testing::WithParamInterface<bool> {};

TEST_P(FullQueue, TheStageBehindItIsTheCause) {
  fill_queue(GetParam());
  const std::string report = text();
  EXPECT_TRUE(contains(report, "100%  frames came faster than slow takes them"));
  EXPECT_FALSE(contains(report, "than q takes"));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutWakers, FullQueue, testing::Bool());

TEST_F(ScriptedPipeline, AWaitBehindTheClockIsNoBacklog) {
  play(-1);
  EXPECT_TRUE(contains(text(), "typical 270 ms, none missed a deadline\n"));
}

TEST_F(ScriptedPipeline, AHogIsNamedThoughFramesWaitFarLongerForTheClock) {
  play(30);
  EXPECT_TRUE(contains(text(), ": hog held CPU 1.\n"));
}

TEST_F(ScriptedPipeline, AHogThatIsAlwaysThereIsNamedAndTheQueueIsNot) {
  for (int number = 0; number < kFrameCount; ++number) {
    const FrameId frame = source_.begin(number, number * kFrameTime, 50'000);
    source_.work_for(frame, [&] {
      source_.in_slice("q", [&] {
        source_.wait_for_cpu((number == 0 ? 10 : 1) * kFrameTime - 100, &hog_).run(100);
      });
    });
    sink_.until(source_.now, &source_).work_for(frame, "sink", 10).end(frame);
  }
  EXPECT_TRUE(contains(text(), "misses the deadline, and 60 did so: hog held CPU 0."));
}

TEST_F(ScriptedPipeline, AnEncoderThatLooksAheadIsNamed) {
  constexpr size_t kLookahead = 10;
  std::vector<FrameId> frames;
  frames.reserve(kFrameCount);
  for (int number = 0; number < kFrameCount; ++number) {
    wait_for_clock(source_, number * kFrameTime);
    frames.push_back(source_.begin(number, source_.now, 100'000));
    source_.work_for(frames.back(), "encoder", 1000);
    if (frames.size() <= kLookahead) continue;
    const FrameId out = frames[frames.size() - 1 - kLookahead];
    source_.work_for(out, "sink", 10).end(out);
  }
  for (const FrameId frame : std::span(frames).last(kLookahead))
    source_.work_for(frame, "sink", 10).end(frame);
  EXPECT_TRUE(contains(text(), "did so: encoder kept the frame until later ones had come."));
}

TEST_F(ScriptedPipeline, TheBottlenecksRateCountsFramesThatAreDroppedAfterIt) {
  for (int number = 0; number < kFrameCount; ++number) {
    const FrameId frame = source_.begin(number, number * kFrameTime, 60'000);
    source_.work_for(frame, [&] { source_.in_slice("slow", [&] { source_.sleep(50'000); }); });
    source_.end(frame);
    if (number % 10 != 0) sketch_.builder.at<&Frame::status>(frame) = FrameStatus::kDropped;
  }
  EXPECT_TRUE(contains(text(), "at 20.0 fps is stage slow (1 thread), in use 100% of the time.\n"));
}

}  // namespace
}  // namespace weft::test
