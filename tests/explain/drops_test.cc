// Frames that were dropped or never ended, and the words for what is late.
#include <gtest/gtest.h>

#include <sstream>

#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/report.h"
#include "analysis/explain/report/words.h"
#include "explain/sketch.h"
#include "support/shell.h"
#include "trace/steps.h"

namespace weft::test {
namespace {

constexpr Us kFrameGap = 10'000;

class Drops : public testing::Test {
 protected:
  /// The source drops each frame that comes while the worker is busy, and the `bad` one.
  void film(const std::function<void(int)>& work, int bad = -1) {
    for (int number = 0; number < 100; ++number) {
      source_.until(number * kFrameGap);
      const FrameId frame = source_.begin(number, source_.now, 50'000);
      if (worker_.now > source_.now || number == bad) {
        drop(source_.run(10), frame);
        continue;
      }
      source_.work_for(frame, "capture", 100);
      worker_.until(source_.now, &source_).work_for(frame, [&] { work(number); });
      if (number != endless_) worker_.end(frame);
    }
  }
  void drop(Actor& actor, FrameId frame) {
    actor.end(frame);
    sketch_.builder.at<&Frame::status>(frame) = FrameStatus::kDropped;
  }
  void hog_at_40(int number) {
    worker_.in_slice("detect", [&] {
      worker_.run(1000);
      if (number == 40) worker_.wait_for_cpu(30'000, &hog_);
      worker_.run(5000);
    });
  }
  std::string text(const explain::Options& options = {}) {
    if (trace_.threads.empty()) trace_ = sketch_.finish();
    return as_text(explain::Explanation(trace_, options), {});
  }
  std::string json() {
    std::ostringstream out;
    write_json(explain::Explanation(trace_, {}), {}, out);
    return out.str();
  }

  Sketch sketch_;
  Actor& source_ = sketch_.actor("source");
  Actor& worker_ = sketch_.actor("worker", 1);
  Actor& hog_ = sketch_.actor("hog", 1, "hog");
  int endless_ = -1;
  Trace trace_;
};

TEST_F(Drops, AreBlamedOnWhatKeptThePipelineFull) {
  film([&](int number) { hog_at_40(number); });
  EXPECT_TRUE(contains(
      text(),
      "Frames 41-43 were dropped while frame 40 was in the pipeline: probably hog held CPU 1.\n"
      "  +30.0 ms  100%  probably hog (pid 871) held CPU 1 while worker was in detect (in frame "
      "40)\n"));
  EXPECT_TRUE(contains(text({.frame = 42}), "Frame 42 was dropped while frame 40 was in"));
  EXPECT_TRUE(contains(json(), R"("drops":[{"frames":[41,42,43],"status":"dropped")"));
  EXPECT_TRUE(contains(json(), R"("evidence":"inferred")"));
}

TEST_F(Drops, WithNoEvidenceAreUnknown) {
  film([&](int number) { hog_at_40(number); }, 70);
  EXPECT_TRUE(contains(text(), "Frame 70 was dropped; nothing in the trace says why.\n"));
}

TEST_F(Drops, OfAStageThatIsAlwaysTooSlowNameIt) {
  film([&](int) { worker_.run("resize", 2000).run("detect", 13'000); });
  EXPECT_TRUE(contains(text(), "its usual work is too much for this rate, most of all detect.\n"));
  EXPECT_TRUE(contains(text(), "It repeats: 50 times"));
}

TEST_F(Drops, OfStaleFramesAreBlamedOnWhatKeptTheSourceAway) {
  for (int number = 0; number < 100; ++number) {
    source_.until(number * kFrameGap);
    if (number == 40) source_.wait_for_cpu(25'000, &hog_);
    const FrameId frame = source_.begin(number, source_.now);
    if (source_.now > (number + 1) * kFrameGap) {
      drop(source_.run(10), frame);
    } else {
      source_.work_for(frame, "detect", 2000).end(frame);
    }
  }
  EXPECT_TRUE(contains(text(), "Frames 40-41 were dropped: "));
  EXPECT_TRUE(contains(text(), "hog (pid 871) held CPU 0 while source wanted to run\n"));
}

TEST_F(Drops, AFrameThatHangsNamesWhatItsThreadWaitsIn) {
  endless_ = 40;
  film([&](int number) {
    worker_.run("detect", 6000);
    if (number == 40) worker_.in_slice("save", [&] { worker_.block_on_io(2'000'000); });
  });
  EXPECT_TRUE(contains(text(),
                       "Frame 40 never ended, though the trace goes on for 2.01 s. It was last on "
                       "worker, in save: worker was blocked on I/O in save.\n"));
  EXPECT_TRUE(
      contains(text(), "Frames 41-99 were dropped while frame 40 was stuck in the pipeline"));
}

TEST_F(Drops, AStuckThreadDidNotWaitForWhoeverKilledIt) {
  endless_ = 40;
  film([&](int number) {
    worker_.run("detect", 6000);
    if (number != 40) return;
    hog_.until(400'000).run("spin", 2'000'000);
    worker_.in_slice("lock", [&] { worker_.until(hog_.now, &hog_).run(10); });
  });
  sketch_.builder.at<&Thread::end_ts>(worker_.thread) = Sketch::at(worker_.now);
  EXPECT_TRUE(contains(
      text(), "It was last on worker, in lock: worker blocked in lock, and was never woken.\n"));
}

TEST_F(Drops, AFrameThatWaitsForAStuckThreadNamesThat) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = source_.until(number * kFrameGap).begin(number, source_.now);
    source_.work_for(frame, "capture", 100);
    if (number > 10) continue;
    worker_.until(source_.now, &source_).work_for(frame, "detect", 6000).end(frame);
  }
  worker_.in_slice("log", [&] { worker_.block_on_io(2'000'000); });
  EXPECT_TRUE(contains(text(), "; nor did 8 later frames. It was last on source, in capture: "));
  EXPECT_TRUE(contains(text(), "worker was blocked on I/O in log.\n"));
}

TEST_F(Drops, AFrameThatWasForgottenBlamesNobody) {
  endless_ = 20;
  film([&](int) { worker_.run("detect", 6000); });
  EXPECT_TRUE(
      contains(text(), "It was last on worker, in detect; nothing in the trace says why.\n"));
}

class Words : public Drops {
 protected:
  /// Frames of 4 ms on the worker, with `between` before each.
  void loop(int frames, const std::function<void(int)>& between) {
    for (int number = 0; number < frames; ++number) {
      between(number);
      const FrameId frame = worker_.begin(number, worker_.now);
      worker_.work_for(frame, "detect", 4000).end(frame);
    }
  }
  void stop(Actor& actor, Us dur) {
    const Id<ThreadState> row(sketch_.builder.table<ThreadState>().size());
    actor.sleep(dur);
    sketch_.builder.at<&ThreadState::state>(row) = sketch_.text("T");
  }
};

TEST_F(Words, AThreadThatIsStoppedInASliceDidNotSleep) {
  film([&](int number) {
    worker_.in_slice("detect", [&] {
      if (number == 40) stop(worker_, 60'000);
      worker_.run(6000);
    });
  });
  EXPECT_TRUE(contains(text(), ": worker was stopped by a signal or a debugger in detect.\n"));
}

TEST_F(Words, ASourceThatIsStoppedBetweenFramesIsSaidToBe) {
  for (int number = 0; number < 100; ++number) {
    if (number == 40) stop(source_.sleep(1000).run(10), 50'000);
    source_.until(number * kFrameGap);
    const FrameId frame = source_.begin(number, source_.now, 9500);
    source_.work_for(frame, "detect", 2000).end(frame);
  }
  EXPECT_TRUE(contains(text(), " late: source was stopped by a signal or a debugger.\n"));
}

TEST_F(Words, AThreadThatKeepsWakingIsNotSaidNeverToWake) {
  endless_ = 40;
  film([&](int number) {
    worker_.run("detect", 6000);
    if (number != 40) return;
    worker_.in_slice("retry", [&] {
      for (int round = 0; round < 20; ++round) worker_.sleep(100'000).run(10);
    });
  });
  EXPECT_TRUE(contains(text(), "worker slept in retry.\n"));
}

TEST_F(Words, TheHeadingAccountsForEveryIncompleteFrame) {
  for (int number = 0; number < 60; ++number) {
    const FrameId frame = source_.until(number * kFrameGap).begin(number, source_.now);
    source_.work_for(frame, "capture", 1000);
    if (number < 30) source_.end(frame);
  }
  EXPECT_TRUE(contains(
      text(),
      "30 incomplete (4 never ended, and 26 began too near the end of the trace to tell)\n"));
}

TEST_F(Words, WhoWaitedComesBeforeWhatIsNotKnown) {
  loop(10, [](int) {});
  trace_ = sketch_.finish();
  const explain::Waiter waiter{source_.thread};
  const explain::Activity activity{.kind = explain::Kind::kSlice,
                                   .thread = worker_.thread,
                                   .culprit_name = trace_.strings.find("detect"),
                                   .waiter = &waiter};
  EXPECT_EQ(evidence_of(explain::Explanation(trace_, {}), {.activity = activity}),
            "detect took longer on worker, which source waited for; no scheduler data says why");
}

TEST_F(Words, FramesWithOriginsOfTheirOwnWereNotLateTogether) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = worker_.begin(number, worker_.now);
    worker_.work_for(frame, "detect", number == 7 || number == 8 ? 9000 : 4000).end(frame);
  }
  EXPECT_TRUE(contains(text(), "(+5.00 ms), and frame 8 was late in the same way: "));
}

TEST_F(Words, TheFrameThatIsTheNormIsNotComparedWithItself) {
  loop(2, [](int) {});
  EXPECT_TRUE(contains(text(), " took 4.00 ms, which went to:\n"));
}

TEST_F(Words, ASliceThatSpansTheRunIsNamedAsItsFrame) {
  worker_.in_slice("job", [&] { worker_.run("a", 1000).run("b", 3000); });
  sketch_.builder.add(Metadata{sketch_.text(kWorksInStepsKey), sketch_.text("1"),
                               sketch_.builder[worker_.thread].upid});
  EXPECT_TRUE(contains(text(), "so the slice \"job\", which spans the run, counts as one;"));
}

TEST_F(Words, LongGapsBetweenFramesThatRunBackToBackAreNamed) {
  worker_.in_slice("epoch", [&] {
    loop(90, [&](int number) {
      if (number == 30 || number == 60)
        worker_.in_slice("checkpoint", [&] { worker_.run("write", 60'000); });
      if (number == 45) worker_.run("evaluate", 20'000);
      if (number == 70) worker_.run("log", 3000);
      if (number == 80) worker_.sleep(50'000);
    });
  });
  EXPECT_TRUE(contains(text(), "none over 1.5 times that\n"));
  EXPECT_TRUE(contains(text(),
                       "\nBetween frames, 120 ms went to checkpoint, before frames 30, 60; 20.0 ms "
                       "went to evaluate, before frame 45.\n"));
}

TEST_F(Words, TheWaitsOfAPacedStreamAreNoGaps) {
  loop(90, [&](int) { worker_.in_slice("poll", [&] { worker_.sleep(16'000); }); });
  EXPECT_FALSE(contains(text(), "Between frames"));
}

TEST_F(Words, TheHeadingSaysHowManyMissedOnlyByStartingLate) {
  for (int number = 0; number < 100; ++number) {
    source_.until(number * kFrameGap);
    if (number == 40) source_.wait_for_cpu(15'000, &hog_);
    const FrameId frame = source_.begin(number, source_.now, 9500);
    source_.work_for(frame, "detect", number == 70 ? 9600 : 2000).end(frame);
  }
  EXPECT_TRUE(contains(text(), "2 missed the 9.50 ms deadline (1 only by starting late)\n"));
  EXPECT_TRUE(
      contains(text(), "Frame 40 took 17.0 ms (+15.0 ms), counting a late start of 15.0 ms: "));
  EXPECT_TRUE(contains(json(), R"("frame":40,"dur_ns":17000000,"late_start_ns":15000000)"));
}

TEST_F(Words, NoShareIsNegativeOrOverAHundred) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = worker_.begin(number, worker_.now, 9500);
    worker_.work_for(frame, [&] {
      worker_.run("a", number == 7 ? 4000 : 1000).run("b", number == 7 ? 2000 : 1000);
      worker_.run("c", number == 7 ? 4000 : 7000);
    });
    worker_.end(frame);
  }
  EXPECT_TRUE(contains(text(),
                       "  +3.00 ms  75%  worker computed in a\n"
                       "  +1.00 ms  25%  worker computed in b\n"
                       "  The frame made up 3.00 ms of that elsewhere.\n  weft query"));
}

TEST_F(Words, ThreadsOfOneNameAreToldApart) {
  sketch_.actor("worker", 0, "other").run(10);
  film([&](int number) { hog_at_40(number); });
  EXPECT_TRUE(contains(text(), "while worker (app, tid 901) was in detect"));
}

TEST_F(Words, ASingleFrameIsNotComparedWithItself) {
  const FrameId frame = worker_.begin(0, 0, 1000);
  worker_.work_for(frame, [&] { worker_.run("a", 1000).run("b", 3000); }).end(frame);
  EXPECT_TRUE(contains(text(),
                       "Frame 0 took 4.00 ms, which went to:\n"
                       "     time  share  kind     culprit\n"
                       "  3.00 ms    75%  compute  b\n"
                       "  1.00 ms    25%  compute  a\n"));
  EXPECT_FALSE(contains(text(), "typical"));
}

}  // namespace
}  // namespace weft::test
