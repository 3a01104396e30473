// Traces that are large enough for threads, and for paths that come in batches.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "analysis/explain/diagnose.h"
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

/// A trace in which `size` of something meet. Every frame misses its deadline.
struct Crowd {
  const char* name;
  void (*play)(Sketch& sketch, Actor& main, int size);
};

std::vector<FrameId> begin_frames(Actor& actor, int count) {
  std::vector<FrameId> frames(count);
  for (int number = 0; number < count; ++number)
    frames[number] = actor.run(1).begin(number, actor.now, 1);
  return frames;
}

void take_steps(Actor& actor, int count) {
  for (int step = 0; step < count; ++step) actor.run(step % 2 == 0 ? "even" : "odd", 10);
}

void finish_frames(Actor& actor, std::span<const FrameId> frames) {
  for (const FrameId frame : frames) actor.work_for(frame, "finish", 10).end(frame);
}

const Crowd kCrowds[] = {
    {"FramesWaitForOneThread",
     [](Sketch&, Actor& main, int size) {
       std::vector<FrameId> frames = begin_frames(main, size);
       take_steps(main, size);
       std::ranges::reverse(frames);
       finish_frames(main, frames);
     }},
    {"TheyDoSoBesideAStreamOfShortFrames",
     [](Sketch& sketch, Actor& main, int size) {
       Actor& audio = sketch.actor("audio", 1);
       for (int number = 0; number < size; ++number)
         audio.end(audio.until(number + 1).begin(number, number + 1, 0, "audio"));
       std::vector<FrameId> frames = begin_frames(main, size);
       take_steps(main, size);
       std::ranges::reverse(frames);
       finish_frames(main, frames);
     }},
    {"OneTaskServesAllFrames",
     [](Sketch& sketch, Actor& main, int size) {
       const std::vector<FrameId> frames = begin_frames(main, size);
       const TaskId task = main.submit("network");
       for (int number = 0; number < size; ++number) {
         sketch.builder.add(TaskFrame{task, frames[number]});
         sketch.add_operator(task, number % 2 == 0 ? "even" : "odd", main.now + 10 * number, 10);
       }
       sketch.run_task(task, main.now, 10 * size);
       finish_frames(main.wait_for(task), frames);
     }},
    {"AThreadIsInAllFramesScopes",
     [](Sketch& sketch, Actor& main, int size) {
       const std::vector<FrameId> frames = begin_frames(main, size);
       const Timestamp start = Sketch::at(main.now);
       take_steps(main, size);
       for (const FrameId frame : frames) {
         sketch.builder.add(FrameScope{start, Sketch::at(main.now) - start,
                                       sketch.builder.track_of(main.thread), frame});
         main.end(frame);
       }
     }},
    {"SlicesNestDeeply",
     [](Sketch& sketch, Actor& main, int size) {
       const FrameId frame = main.begin(0, 0, 1);
       for (int level = 0; level < size; ++level) {
         sketch.builder.add(Slice{.ts = Sketch::at(level),
                                  .dur = 2 * kMicrosecond * (size - level),
                                  .name = sketch.text("descend"),
                                  .track_id = sketch.builder.track_of(main.thread)});
       }
       main.run(2 * size).end(frame);
     }},
    {"EachFrameHasAThread",
     [](Sketch& sketch, Actor& main, int size) {
       const Actor* last = &main;
       for (const FrameId frame : begin_frames(main, size)) {
         Actor& worker = sketch.actor("worker");
         finish_frames(worker.until(last->now, last), {&frame, 1});
         last = &worker;
       }
     }},
    {"EachFrameHasAStream",
     [](Sketch&, Actor& main, int size) {
       std::vector<FrameId> frames(size);
       for (int number = 0; number < size; ++number)
         frames[number] = main.run(1).begin(0, main.now, 1, "camera " + std::to_string(number));
       finish_frames(main, frames);
     }},
    {"AFrameHasManyTasks",
     [](Sketch& sketch, Actor& main, int size) {
       const FrameId frame = main.begin(0, 0, 1);
       main.work_for(frame, [&] {
         for (int number = 0; number < size; ++number) {
           const TaskId task = main.run(1).submit("kernel", frame);
           sketch.run_task(task, main.now, 10);
           main.wait_for(task);
         }
       });
       main.end(frame);
     }},
    {"AQueueKeepsGrowing", [](Sketch& sketch, Actor& main, int size) {
       Actor& worker = sketch.actor("worker", 1);
       const std::vector<FrameId> frames = begin_frames(main, size);
       finish_frames(worker.until(1, &main), frames);
     }}};

class Crowds : public testing::TestWithParam<Crowd> {
 protected:
  static size_t rows_for(int size) {
    Sketch sketch;
    GetParam().play(sketch, sketch.actor("main"), size);
    const Trace trace = sketch.finish();
    const Diagnosis diagnosis = explain::diagnose(trace, {});
    Duration unexplained = 0;
    for (const Frame frame : trace.frames.rows()) unexplained += *frame.dur;
    for (const PathStep step : diagnosis.critical_path.rows()) unexplained -= step.dur;
    EXPECT_EQ(unexplained, 0);
    return diagnosis.critical_path.size() + diagnosis.causes.size();
  }
};

TEST_P(Crowds, HaveRowsInProportionToTheirSize) { EXPECT_LE(rows_for(4800), 5 * rows_for(1200)); }

INSTANTIATE_TEST_SUITE_P(Large, Crowds, testing::ValuesIn(kCrowds),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace weft::test
