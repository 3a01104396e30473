// Paths through queues, pools, forks and batches.
#include <gtest/gtest.h>

#include "explain/sketch.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using enum Sketch::Scheduler;

/// Whatever the scheduler's events add, the frame scopes alone must lead to the same slice.
class Shapes : public testing::TestWithParam<Sketch::Scheduler> {
 protected:
  Shapes() { sketch_.scheduler = GetParam(); }

  std::string verdict(const explain::Options& options = {}) {
    trace_ = sketch_.finish();
    std::string text = verdicts(trace_, options);
    for (size_t at = 0; GetParam() == kNone && (at = text.find(": slice ")) != std::string::npos;) {
      text.replace(at, 8, ": compute ");
    }
    return text;
  }

  /// Two stages of 1 and 3 ms, unless `extra(number, stage)` says more.
  void chain(int frames, const std::function<Us(int)>& arrival,
             const std::function<Us(int, int)>& extra, Us deadline = 0) {
    for (int number = 0; number < frames; ++number) {
      const Us ts = arrival(number);
      const FrameId frame = a_.until(ts).begin(number, ts, deadline);
      a_.work_for(frame, "resize", 1000 + extra(number, 0));
      b_.until(a_.now, &a_).work_for(frame, "detect", 3000 + extra(number, 1)).end(frame);
      ends_.push_back(b_.now);
    }
  }

  Sketch sketch_;
  Actor& a_ = sketch_.actor("a", 0);
  Actor& b_ = sketch_.actor("b", 1);
  Actor& c_ = sketch_.actor("c", 2);
  std::vector<Us> ends_;
  Trace trace_;
};

INSTANTIATE_TEST_SUITE_P(, Shapes, testing::Values(kAll, kOwn, kNone), [](const auto& info) {
  return info.param == kAll ? "AllThreads" : info.param == kOwn ? "OwnThreads" : "NoScheduler";
});

TEST_P(Shapes, FramesThatQueueInheritTheDelayAndLeaveTheBusyStageInnocent) {
  chain(
      30, [](int n) { return n * 5000; },
      [](int n, int stage) { return n == 10 && stage == 0 ? 9000 : 0; });
  EXPECT_EQ(verdict(),
            "10: compute resize +9000\n11: compute resize +7000 (from 10)\n"
            "12: compute resize +5000 (from 10)\n13: compute resize +3000 (from 10)\n");
}

TEST_P(Shapes, AFreshCauseOutranksAnOldOne) {
  chain(
      30, [](int n) { return n * 5000; },
      [](int n, int stage) {
        return n == 10 && stage == 0 ? 7000 : n == 12 && stage == 1 ? 5000 : 0;
      });
  const std::string text = verdict();
  EXPECT_TRUE(contains(text, "12: compute detect +5000\n13: compute detect +3750 (from 12)\n"));
}

TEST_P(Shapes, ADelayAfterTheStageIsNotPassedOn) {
  // Frame 11 comes early and waits for `a`; that frame 10 is then slow on `c` is no reason for
  // that.
  for (int number = 0; number < 20; ++number) {
    const Us ts = number == 11 ? 200'100 : number * 20'000;
    const FrameId frame = a_.until(ts).begin(number, ts);
    a_.work_for(frame, "resize", 3000);
    Actor& last = number % 2 == 0 ? c_ : b_;
    last.until(a_.now, &a_).work_for(frame, "detect", number == 10 ? 9000 : 500).end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute detect +8500\n11: queue resize +2900 (from 10)\n");
}

TEST_P(Shapes, SustainedOverloadIsComparedWithFramesThatDidNotQueue) {
  chain(
      200,
      [&](int n) { return n < 7 ? n * 5000 : std::max<Us>(30'001 + n, n < 10 ? 0 : ends_[n - 4]); },
      [](int, int) { return 0; });
  const std::string text = verdict();
  EXPECT_EQ(std::ranges::count(text, '\n'), 193);
  EXPECT_TRUE(contains(text, "199: queue detect +8000 (from 6)\n"));
  const explain::Explanation explanation(trace_, {});
  EXPECT_EQ(*explanation.streams()[0].typical, 4 * kMillisecond);
  EXPECT_TRUE(explanation.streams()[0].is_saturated);
}

TEST_P(Shapes, AStageThatSlowsForGoodIsTheOriginOfTheBacklog) {
  chain(
      200, [](int n) { return n * 3500; },
      [](int n, int stage) { return n >= 20 && stage == 1 ? 1500 : 0; });
  EXPECT_TRUE(contains(verdict(), "199: compute detect +180500 (from 20)\n"));
}

TEST_P(Shapes, AFrameThatStandsOutOfAFullPipelineHasItsOwnCause) {
  chain(
      100, [&](int n) { return n < 4 ? n * 1000 : ends_[n - 4]; },
      [](int n, int stage) { return n == 50 && stage == 1 ? 7000 : 0; });
  EXPECT_EQ(verdict(),
            "50: compute detect +7000\n51: compute detect +7000 (from 50)\n"
            "52: compute detect +7000 (from 50)\n53: compute detect +7000 (from 50)\n");
  const std::string missing = verdicts(trace_, {.deadline = 10 * kMillisecond});
  EXPECT_TRUE(contains(missing, "\n60: queue detect +8000"));
}

TEST_P(Shapes, AQueueThatNeverDrainsIsNotBlamedOnTheWarmUpForEver) {
  chain(
      100, [&](int n) { return n < 8 ? 3000 * n : ends_[n - 8]; },
      [](int n, int stage) { return n == 0 && stage == 1 ? 20'000 : 0; });
  const std::string text = verdict({.deadline = 10 * kMillisecond});
  EXPECT_TRUE(contains(text, "\n30: queue detect"));
}

TEST_P(Shapes, AQueueThatDrainsSlowlyKeepsItsCause) {
  chain(
      400, [](int n) { return n * 3100; },
      [](int n, int stage) { return n == 50 && stage == 1 ? 30'000 : 0; });
  EXPECT_TRUE(contains(verdict(), "\n320: compute detect +3000 (from 50)\n"));
}

TEST_P(Shapes, InAPoolTheStuckWorkerIsBlamedForTheQueueAtTheOther) {
  Actor* workers[] = {&sketch_.actor("worker0", 3), &sketch_.actor("worker1", 4)};
  for (int number = 0; number < 40; ++number) {
    const FrameId frame = a_.until(number * 2000).begin(number, a_.now);
    Actor& worker = *workers[workers[1]->now < workers[0]->now ? 1 : 0];
    worker.until(a_.now, &a_).work_for(frame, "detect", number == 10 ? 15'000 : 3000).end(frame);
    a_.run(10);
  }
  const std::string text = verdict();
  EXPECT_TRUE(contains(text,
                       "10: compute detect +12000\n13: compute detect +2000 (from 10)\n14: compute "
                       "detect +3000 (from 10)\n"));
  EXPECT_EQ(text.find("queue"), std::string::npos);
}

TEST_P(Shapes, ABranchThatIsUsuallyHiddenIsBlamedOnlyForWhatChanged) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = a_.until(number * 20'000).begin(number, a_.now, 5000);
    a_.work_for(frame, "split", 100);
    b_.until(a_.now, &a_).work_for(frame, "left", 4000);
    c_.until(a_.now, &a_).work_for(frame, [&] {
      c_.run("right", 3500).run("tail", number == 10 ? 2100 : 100);
    });
    const Actor& last = b_.now > c_.now ? b_ : c_;
    a_.until(last.now, &last).work_for(frame, "join", 100).end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute tail +2000\n");
}

enum class Join { kWoken, kPolled, kSpun };

void fork_and_join(Actor& parent, Actor& left, Actor& right, Join join) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = parent.until(number * 20'000).begin(number, parent.now);
    parent.work_for(frame, [&] {
      parent.run("split", 500);
      left.until(parent.now, &parent).work_for(frame, "left", 2000);
      right.until(parent.now, &parent).work_for(frame, "right", number == 10 ? 6000 : 1000);
      const Actor& last = left.now > right.now ? left : right;
      parent.in_slice("join", [&] {
        if (join == Join::kWoken) parent.until(last.now + 30, &last);
        if (join == Join::kSpun) parent.run(last.now + 2 - parent.now);
        while (parent.now < last.now) parent.run(5).sleep(95);
      });
      parent.run("merge", 500);
    });
    parent.end(frame);
    left.run(40);
    right.run(40);
  }
}

TEST_P(Shapes, AJoinFollowsTheLatestArrival) {
  fork_and_join(a_, b_, c_, Join::kWoken);
  EXPECT_EQ(verdict(), "10: compute right +5000\n");
}

TEST_P(Shapes, AJoinThatPollsFollowsTheLatestArrival) {
  fork_and_join(a_, b_, c_, Join::kPolled);
  EXPECT_EQ(verdict(), "10: compute right +5000\n");
}

TEST_P(Shapes, AJoinThatSpinsFollowsTheLatestArrival) {
  fork_and_join(a_, b_, c_, Join::kSpun);
  EXPECT_EQ(verdict(), "10: compute right +5000\n");
}

TEST_P(Shapes, ABranchThatEndsMeanwhileIsNoJoin) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = a_.until(number * 20'000).begin(number, a_.now);
    b_.until(a_.now + 10, &a_).work_for(frame, "preview", 1500);
    a_.work_for(frame, "detect", number == 10 ? 7000 : 2000).end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute detect +5000\n");
}

TEST_P(Shapes, AFrameInABatchIsComparedWithThoseAtItsPlace) {
  for (int first = 0; first < 60; first += 3) {
    std::vector<FrameId> frames;
    for (int number = first; number < first + 3; ++number) {
      frames.push_back(a_.until(number * 4000).begin(number, number * 4000));
      a_.work_for(frames.back(), "resize", 500);
    }
    const TaskId task = b_.until(a_.now, &a_).submit("network");
    for (const FrameId frame : frames) sketch_.builder.add(TaskFrame{task, frame});
    sketch_.run_task(task, b_.now, first == 30 ? 8000 : 2000);
    b_.wait_for(task, 10);
    for (const FrameId frame : frames) b_.end(frame);
  }
  EXPECT_EQ(verdict(),
            "30: device network +6000\n31: device network +6000\n32: device network +6000\n");
}

TEST_P(Shapes, ATaskThatIsNotWaitedForIsOffThePath) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = a_.until(number * 20'000).begin(number, a_.now);
    a_.work_for(frame, [&] {
      const TaskId task = a_.submit("network", frame);
      sketch_.run_task(task, a_.now, number == 10 ? 6000 : 1000);
      a_.run("track", number == 10 ? 6500 : 3000).wait_for(task).run("fuse", 100);
    });
    a_.end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute track +3500\n");
}

TEST_P(Shapes, TasksInFlightQueueOnTheEngineAndEndInACallback) {
  for (int number = 0; number < 30; ++number) {
    const FrameId frame = a_.until(number * 4000).begin(number, a_.now);
    a_.work_for(frame, "resize", 500);
    const TaskId upload = a_.submit("upload", frame, TaskKind::kTransfer);
    const TaskId network = a_.submit("network", frame);
    sketch_.builder.add(TaskDep{network, upload});
    const Us uploaded = sketch_.run_task(upload, a_.now, number == 10 ? 6500 : 500, "dma");
    b_.until(sketch_.run_task(network, uploaded, 2500) + 20);
    sketch_.builder.at<&Task::done_ts>(network) = Sketch::at(b_.now);
    b_.work_for(frame, "decode", 200).end(frame);
  }
  EXPECT_EQ(verdict(),
            "10: transfer upload +6000\n11: transfer upload +4500 (from 10)\n12: transfer upload "
            "+3000 (from 10)\n");
}

TEST_P(Shapes, FramesWithoutScopesBelongToTheirThread) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = a_.until(number * 4000).begin(number, number * 4000);
    a_.run("resize", number == 10 ? 6000 : 1000).run("detect", 1000).end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute resize +5000\n11: compute resize +3000 (from 10)\n");
}

TEST_P(Shapes, FramesWithOperatorsAreNotComparedWithThoseAfterTheProfilerStopped) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.until(number * 20'000).begin(number, a_.now);
    a_.work_for(frame, [&] {
      a_.in_slice("Run", [&] {
        if (number >= 30) return void(a_.run(number == 60 ? 9000 : 5000));
        a_.run("conv", 4600)
            .run("relu", number == 10 ? 4100 : 100)
            .run("a", 100)
            .run("b", 100)
            .run("c", 100);
      });
    });
    a_.end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute relu +4000\n60: compute Run +4000\n");
}

TEST_P(Shapes, ASlowdownForMostOfTheRunIsNoNormIfItMissesTheDeadline) {
  chain(
      100, [](int n) { return n * 20'000; },
      [](int n, int stage) { return n >= 30 && stage == 0 ? 5000 : 0; }, 6000);
  EXPECT_TRUE(contains(verdict(), "\n99: compute resize +5000\n"));
}

TEST_P(Shapes, TheOnlyFramesThatFindAFullPipelineFreeAreNoNorm) {
  chain(
      200, [&](int n) { return n < 3 ? n * 1000 : ends_[n - 3]; },
      [](int n, int stage) { return n % 20 == 0 && stage == 0 ? 12'000 : 0; });
  EXPECT_TRUE(contains(verdict(), "\n100: compute resize +12000\n"));
}

TEST_P(Shapes, ABatchInNestedScopesSharesItsTasks) {
  for (int first = 0; first < 40; first += 2) {
    const FrameId outer = a_.until(first * 10'000).begin(first, a_.now);
    const FrameId inner = a_.begin(first + 1, a_.now);
    a_.work_for(outer, [&] {
      a_.run(10).work_for(inner, [&] {
        const TaskId upload = a_.run(10).submit("upload", {}, TaskKind::kTransfer);
        const TaskId network = a_.submit("network");
        sketch_.run_task(upload, a_.now, first == 10 ? 5500 : 500);
        sketch_.run_task(network, a_.now, 2000);
        a_.wait_for(network, 10);
      });
    });
    a_.end(outer);
    a_.end(inner);
  }
  EXPECT_EQ(verdict(), "10: transfer upload +5000\n11: transfer upload +5000\n");
}

TEST_P(Shapes, ALongRecordingFindsItsFewCalmFrames) {
  chain(
      5000,
      [&](int n) { return n < 7 ? n * 5000 : std::max<Us>(30'001 + n, n < 10 ? 0 : ends_[n - 4]); },
      [](int, int) { return 0; });
  EXPECT_EQ(std::ranges::count(verdict(), '\n'), 4993);
}

}  // namespace
}  // namespace weft::test
