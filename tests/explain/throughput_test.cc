#include "analysis/explain/throughput/throughput.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/throughput/checks.h"
#include "explain/sketch.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Throughput : public testing::Test {
 protected:
  /// `pre`, and then `infer`, which waits for a task in its slice.
  void pipeline(Us period, Us pre, Us task_dur, Us post = 10) {
    for (int number = 0; number < 100; ++number) {
      if (number >= first_lost_ && number < next_kept_) continue;
      const FrameId frame = a_.until(number * period).begin(number, a_.now);
      a_.work_for(frame, "pre", pre);
      b_.until(a_.now, &a_).work_for(frame, [&] {
        b_.in_slice("infer", [&] {
          const TaskId task = b_.submit("network", frame);
          sketch_.run_task(task, b_.now + 10, task_dur);
          b_.wait_for(task).run("post", post);
        });
      });
      b_.end(frame);
    }
  }

  /// The pipeline's frames from `first` to before `next` will be missing.
  void lose_frames(int first, int next, Us period) {
    first_lost_ = first;
    next_kept_ = next;
    sketch_.add_loss(first * period, (next - first) * period);
  }

  const explain::Index& index() {
    trace_ = sketch_.finish();
    return index_.emplace(trace_, explain::Options());
  }
  std::string limit() { return describe_limit(find_throughput(index()).at(0)); }

  std::string idle_reasons(size_t engine = 0) {
    const std::vector<explain::EngineTime> engines = find_idle_reasons(index());
    std::string text;
    for (const explain::IdleTime& idle : engines.at(engine).reasons) {
      text += fmt::format("{} {} {}\n", name_of(idle.reason), trace_.strings[idle.culprit],
                          idle.dur / kMicrosecond);
    }
    return text;
  }

  std::string findings(size_t check) {
    const auto checks = run_checks(index());
    std::string text;
    for (const explain::Finding& finding : checks.at(check).findings) {
      text += fmt::format("{} {}/{} worst {} {}\n", trace_.strings[finding.name], finding.flagged,
                          finding.count, finding.worst / kMicrosecond, finding.note);
    }
    return text;
  }

  Sketch sketch_;
  Actor& a_ = sketch_.actor("a", 0);
  Actor& b_ = sketch_.actor("b", 1);
  int first_lost_ = 0;
  int next_kept_ = 0;
  Trace trace_;
  std::optional<explain::Index> index_;
};

TEST_F(Throughput, AFullEngineIsTheBottleneckAndNotTheStageThatWaitsForIt) {
  pipeline(1000, 500, 3980);
  EXPECT_EQ(limit(), "The bottleneck at 250 fps is engine core0 of npu, in use 99% of the time.");
}

TEST_F(Throughput, AStageIsTheBottleneckIfItLeavesTheEngineIdle) {
  pipeline(1000, 500, 1990, 2000);
  EXPECT_EQ(limit(),
            "The bottleneck at 250 fps is stage infer (1 thread), in use 100% of the time.");
}

TEST_F(Throughput, AFullThreadIsNamedAfterTheStageThatFillsIt) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, "detect", 4900).work_for(frame, "show", 100).end(frame);
  }
  EXPECT_EQ(limit(),
            "The bottleneck at 200 fps is stage detect (1 thread), in use 100% of the time.");
}

TEST_F(Throughput, WithRoomEverywhereTheSourceSetsThePace) {
  pipeline(10'000, 4000, 1000);
  EXPECT_EQ(limit(),
            "The source sets the pace, 100 fps; the next bottleneck is stage pre (1 thread), in "
            "use 40% of the time.");
}

TEST_F(Throughput, StagesThatNeverOverlapAreOneAtATime) {
  pipeline(5000, 3000, 1980);
  EXPECT_TRUE(limit().starts_with("The limit at 200 fps is that frames run one at a time;"));
}

TEST_F(Throughput, ABacklogInPartOfTheRunIsNotLostInTheMean) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.until(number * 5000).begin(number, number * 5000);
    a_.work_for(frame, "detect", number < 60 ? 1000 : 6000).end(frame);
  }
  EXPECT_TRUE(limit().ends_with(
      "(in the backlog from frame 60) is stage detect (1 thread), in use 100% of the time."));
}

TEST_F(Throughput, CpusThatOthersFillAreNoLimitToAThreadThatHasOne) {
  sketch_.actor("compiler", 1, "compiler").run(500'000);
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, "detect", 5000).end(frame);
  }
  EXPECT_EQ(limit(),
            "The bottleneck at 200 fps is stage detect (1 thread), in use 100% of the time.");
}

TEST_F(Throughput, CpusAreTheLimitIfThePipelineWaitsForThem) {
  const Actor& compiler = sketch_.actor("compiler", 1, "compiler").run(500'000);
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run(2500).wait_for_cpu(2500, &compiler); }).end(frame);
  }
  EXPECT_EQ(limit(), "The bottleneck at 200 fps is the CPUs (2), in use 100% of the time.");
}

TEST_F(Throughput, AnEngineIsIdleForWantOfAFrameOrOfTheHost) {
  pipeline(10'000, 4000, 1000);
  EXPECT_EQ(idle_reasons(), "no_frame  494010\nhost pre 400000\ndispatch  1000\nno_task  10\n");
}

TEST_F(Throughput, AnEngineIsIdleBeforeItsFirstRunAndAfterItsLast) {
  sketch_.run_task(a_.run("prepare", 7000).submit("kernel"), 7000, 2000);
  a_.run("finish", 3000);
  EXPECT_TRUE(contains(describe_throughput(index(), {}),
                       "Engine core0 of npu was idle 80% of the whole trace\n"
                       "  70%  its next task was not submitted; the host was in prepare\n"
                       "  10%  it got no more tasks\n"));
}

TEST_F(Throughput, LostTimeIsInNoRateOrShare) {
  lose_frames(20, 70, 10'000);
  pipeline(10'000, 4000, 3000);
  const std::vector<explain::Throughput> streams = find_throughput(index());
  EXPECT_EQ(describe_limit(streams.at(0)),
            "The source sets the pace, 100 fps; the next bottleneck is stage pre (1 thread), in "
            "use 40% of the time.");
  const std::string text = describe_throughput(*index_, streams);
  EXPECT_TRUE(contains(text, "with 0.7 frames in flight"));
  EXPECT_TRUE(contains(text, "30%  engine core0 of npu"));
  EXPECT_TRUE(contains(text, "was idle 70% of the time in which nothing was lost"));
}

TEST_F(Throughput, LostTimeHidesNoBottleneck) {
  lose_frames(20, 70, 5000);
  pipeline(5000, 4900, 10);
  EXPECT_EQ(limit(), "The bottleneck at 200 fps is stage pre (1 thread), in use 98% of the time.");
}

TEST_F(Throughput, TimeThatTheKernelLostIsNoIdleTimeOfTheCpus) {
  Actor& compiler = sketch_.actor("compiler", 1, "compiler").run(250'000);
  sketch_.add_loss(250'000, 250'000, nullptr, true);
  for (int number = 0; number < 100; ++number) {
    if (number == 50) sketch_.scheduler = Sketch::Scheduler::kNone;
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run(2500).wait_for_cpu(2500, &compiler); }).end(frame);
  }
  EXPECT_EQ(limit(), "The bottleneck at 200 fps is the CPUs (2), in use 100% of the time.");
}

TEST_F(Throughput, AnEngineIsIdleWhileItsTaskWaitsForAnother) {
  sketch_.run_task(a_.submit("first"), 0, 100);
  const TaskId upload = a_.submit("upload");
  const TaskId network = a_.submit("network");
  sketch_.builder.add(TaskDep{network, upload});
  sketch_.run_task(network, sketch_.run_task(upload, 0, 600, "dma") + 20, 100);
  EXPECT_EQ(idle_reasons(), "dependency upload 500\ndispatch  20\n");
}

TEST_F(Throughput, LongSlicesLeaveOutWaitsAndSayWhatTheThreadDid) {
  a_.run("hbDNNInfer", 1999).run("hbUCPWait", 9000).in_slice("hbDNNInfer", [&] {
    a_.run(500).wait_for_cpu(1500, &b_);
  });
  EXPECT_EQ(findings(0), "hbDNNInfer 1/2 worst 2000 waiting for a CPU\n");
}

TEST_F(Throughput, ACpuOperatorMustExceedItsMeanByRatioAndMargin) {
  for (int i = 0; i < 10; ++i) {
    const TaskId task = a_.submit("network");
    const Us start = a_.now;
    a_.run("ratio only", i == 0 ? 900 : 100)
        .run("margin only", i == 0 ? 12'000 : 10'000)
        .run("both", i == 0 ? 3000 : 1000);
    sketch_.builder.add(TaskScope{Sketch::at(start), (a_.now - start) * kMicrosecond,
                                  sketch_.builder.track_of(a_.thread), task});
  }
  EXPECT_EQ(findings(1), "both 1/10 worst 3000 computing\n");
}

TEST_F(Throughput, DispatchAndResponseDelaysOverAMillisecond) {
  for (const auto& [dispatch, response] : {std::pair(1000, 1000), {1001, 10}, {10, 2500}}) {
    const TaskId task = a_.submit("network");
    sketch_.run_task(task, a_.now + dispatch, 100);
    a_.wait_for(task, response);
  }
  EXPECT_EQ(findings(2), "network 1/3 worst 2500 response\nnetwork 1/3 worst 1001 dispatch\n");
}

TEST_F(Throughput, OverlappingTimeGoesToTheRunThatEndsFirst) {
  const TrackId engine = sketch_.builder.engine_track(sketch_.text("bpu"), sketch_.text("core0"));
  const auto add = [&](std::string_view name, Us ts, Us end) {
    sketch_.builder.add(
        TaskRun{a_.submit(name), {}, {}, Sketch::at(ts), (end - ts) * kMicrosecond, engine});
  };
  add("A", 0, 10);
  add("B", 2, 6);
  add("C", 8, 14);
  for (const Us ts : {20, 30}) {
    add("A", ts, ts + 1);
    add("B", ts + 1, ts + 2);
    add("C", ts + 2, ts + 3);
  }
  EXPECT_EQ(findings(3), "A 1/3 worst 6 \nB 1/3 worst 4 \nC 1/3 worst 4 \n");
}

}  // namespace
}  // namespace weft::test
