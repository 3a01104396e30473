#include "analysis/explain/throughput/throughput.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/throughput/checks.h"
#include "explain/sketch.h"
#include "support/shared_data.h"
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
  Table<explain::UnitLinks>& links() { return index_->units.all.links; }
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

TEST_F(Throughput, StagesThatShareAThreadHaveTheirOwnShares) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run("load", 3000).run("scale", 1500); });
    a_.work_for(frame, "show", 500).end(frame);
  }
  EXPECT_EQ(limit(),
            "The bottleneck at 200 fps is thread a, in use 100% of the time: 60% in load, 30% in "
            "scale, 10% in show.");
}

TEST_F(Throughput, APoolIsOneResourceThoughOneOfItDoesARareStage) {
  Actor* const pool[] = {&sketch_.actor("worker1"), &sketch_.actor("worker2", 1)};
  for (int number = 0; number < 100; ++number) {
    Actor& worker = *pool[number % 2];
    const FrameId frame = worker.until(number * 5000).begin(number, worker.now);
    if (number == 50) worker.work_for(frame, "calibrate", 100);
    worker.work_for(frame, [&] { worker.run("decode", 3000).run("detect", 1000); }).end(frame);
  }
  const explain::Throughput throughput = find_throughput(index()).at(0);
  EXPECT_EQ(describe(throughput.resources.at(0)), "the 2 threads named worker");
  EXPECT_EQ(describe(throughput.resources.at(1)), "the CPUs (2)");
}

TEST_F(Throughput, ThreadsAndStagesOfOneNameAreToldApart) {
  Actor& namesake = sketch_.actor("a", 1);
  Actor& c = sketch_.actor("c", 1);
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.until(number * 10'000).begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run("load", 2000).run("scale", 2000); });
    namesake.until(a_.now).work_for(frame, [&] { namesake.run("find", 2000).run("sort", 1000); });
    b_.until(namesake.now).work_for(frame, "copy", 1000);
    c.until(b_.now).work_for(frame, "copy", 500).end(frame);
  }
  const std::vector<explain::Throughput> streams = find_throughput(index());
  std::string names;
  for (const explain::Resource& resource : streams.at(0).resources | std::views::take(4))
    names += describe(resource) + '\n';
  EXPECT_EQ(names,
            "thread a (tid 900)\nthread a (tid 902)\nstage copy (1 thread, b)\n"
            "stage copy (1 thread, c)\n");
}

TEST_F(Throughput, AFullEngineSaysHowMuchOfItOthersTake) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    sketch_.run_task(b_.until(a_.now).submit("bulk"), a_.now, 3000);
    const TaskId task = a_.submit("network", frame);
    sketch_.run_task(task, a_.now, 1000);
    a_.wait_for(task).end(frame);
  }
  EXPECT_EQ(limit(),
            "The bottleneck at 250 fps is engine core0 of npu, in use 100% of the time (75% for "
            "other work).");
}

/// Frames that go through three engines, of 2 ms each.
class ThreeEngines : public Throughput {
 protected:
  /// A frame begins when it is due and fewer than `depth` are in flight. `scale` has one buffer,
  /// which the task `reader` frees.
  void run_frames(Us period, size_t depth, std::optional<size_t> reader = {}) {
    std::vector<Us> ends;
    std::array<TaskId, 3> tasks;
    for (size_t number = 0; number < 200; ++number) {
      Us now =
          std::max(static_cast<Us>(number) * period, number < depth ? 0 : ends[number - depth]);
      const Timestamp begin = Sketch::at(now);
      const FrameId frame = sketch_.builder.add(
          Frame{.stream = sketch_.text("camera"), .number = std::ssize(ends), .ts = begin});
      for (size_t stage = 0; stage < tasks.size(); ++stage) {
        const char* name = std::array{"scale", "network", "draw"}[stage];
        const TaskId task = sketch_.builder.add(
            Task{.name = sketch_.text(name), .frame_id = frame, .submit_ts = begin});
        if (const TaskId after = stage > 0 ? tasks[stage - 1]
                                 : reader  ? tasks[*reader]
                                           : TaskId()) {
          sketch_.builder.add(TaskDep{task, after});
          now = std::max(now, (*sketch_.builder[after].finish_ts - Sketch::at(0)) / kMicrosecond);
        }
        now = sketch_.run_task(task, now, 2000, name);
        tasks[stage] = task;
      }
      sketch_.builder.at<&Frame::dur>(frame) = Sketch::at(now) - begin;
      ends.push_back(now);
    }
  }
};

TEST_F(ThreeEngines, TooFewBuffersAreTheLimit) {
  run_frames(0, 4, 1);
  EXPECT_EQ(limit(),
            "The limit at 250 fps is the 1 buffer from scale to network; the next bottleneck is "
            "engine scale of npu, in use 50% of the time.");
}

TEST_F(ThreeEngines, BuffersThatAreFreeInTimeAreNoLimit) {
  run_frames(5000, 4, 1);
  EXPECT_TRUE(limit().starts_with("The source sets the pace, 200 fps;"));
}

TEST_F(ThreeEngines, TooFewFramesInFlightAreTheLimit) {
  run_frames(0, 2);
  EXPECT_TRUE(contains(limit(), "fps is that only 2 frames are in flight at a time;"));
}

TEST_F(ThreeEngines, FramesThatOverlapMayStillBePaced) {
  run_frames(3200, 2);
  EXPECT_TRUE(contains(limit(), "The source sets the pace"));
}

TEST_F(Throughput, FramesThatPileUpHaveTheRateOfTheirEnds) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, number * 100);
    b_.until(number * 4000 + 3000).work_for(frame, "show", 1000).end(frame);
  }
  EXPECT_TRUE(limit().starts_with("The limit at 250 fps is unknown: frames pile up"));
}

TEST_F(Throughput, StepsThatEndWithTheirTasksHaveTheRateOfTheDevice) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, "launch", 100).end(frame);
    sketch_.run_task(a_.submit("kernel", frame), a_.now, 4000);
  }
  index();
  for (const TaskId task : trace_.tasks.ids())
    links().at<&explain::UnitLinks::last_task>(Id<explain::UnitLinks>(task.index())) = task;
  EXPECT_EQ(describe_limit(find_throughput(*index_).at(0)),
            "The bottleneck at 250 fps is engine core0 of npu, in use 100% of the time.");
}

TEST_F(Throughput, AFrameThatStartsLateIsNotInFlightUntilItBegins) {
  for (int number = 0; number < 20; ++number) {
    const FrameId frame =
        a_.until(number * 10'000 + (number == 0 ? 0 : 8000)).begin(number, a_.now);
    a_.work_for(frame, "detect", 2000).end(frame);
  }
  index();
  for (size_t frame = 1; frame < 20; ++frame)
    links().at<&explain::UnitLinks::late_start>(Id<explain::UnitLinks>(frame)) = 8 * kMillisecond;
  EXPECT_EQ(describe_limit(find_throughput(*index_).at(0)),
            "The source sets the pace, 100 fps; the next bottleneck is stage detect (1 thread), in "
            "use 20% of the time.");
}

TEST_F(Throughput, AStageThatWaitsAtAFullQueueIsNotInUse) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run("pre", 1000).until((number + 1) * 4000, &b_).run(1); });
    b_.until(a_.now).work_for(frame, "post", 3000).end(frame);
  }
  const explain::Throughput throughput = find_throughput(index()).at(0);
  EXPECT_EQ(name_of(throughput.limit), "bottleneck");
  EXPECT_EQ(throughput.resources.at(0).name, "post");
  EXPECT_NEAR(throughput.resources.at(1).used, 0.25, 0.01);
}

TEST_F(Throughput, ASourceWithNoRhythmWhoseFramesMostlyWaitSetsNoPace) {
  for (int number = 0; number < 200; ++number) {
    const Us begin = number * 4000 + number * 7919 % 3900;
    const FrameId frame = a_.until(begin).begin(number, a_.now);
    b_.until(40'000 + number * 4000).work_for(frame, "post", 2800).end(frame);
  }
  EXPECT_EQ(name_of(find_throughput(index()).at(0).limit), "unknown");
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

TEST_F(Throughput, CpusThatOthersFillAreNoLimitToALoopThatMostlySleeps) {
  const Actor& compiler = sketch_.actor("compiler", 1, "compiler").run(500'000);
  Actor& linker = sketch_.actor("linker", 0, "linker");
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    linker.until(a_.now).run(3000);
    a_.work_for(frame, [&] { a_.sleep(3000).wait_for_cpu(1900, &compiler).run(100); }).end(frame);
  }
  EXPECT_TRUE(limit().starts_with("The bottleneck at 200 fps is thread a,"));
}

TEST_F(Throughput, CpusThatOthersFillAreNoLimitToAThreadThatLosesLittle) {
  const Actor& compiler = sketch_.actor("compiler", 1, "compiler").run(500'000);
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] { a_.run(3600).wait_for_cpu(1400, &compiler); }).end(frame);
  }
  EXPECT_TRUE(limit().starts_with("The bottleneck at 200 fps is thread a,"));
}

/// A thread that may run for 30 ms in every 100 ms, beside others that fill the CPUs.
class UnderQuota : public Throughput {
 protected:
  void run_frames(Us period, int frames_between_holds) {
    const Actor& compiler = sketch_.actor("compiler", 1, "compiler").run(2'000'000);
    add_sample("/camera quota", 0, 30'000, sketch_.builder[a_.thread].upid);
    add_sample("/camera throttled", 0, 0);
    for (int number = 0, held = 0; number < 60; ++number) {
      const FrameId frame = a_.until(number * period).begin(number, a_.now);
      a_.work_for(frame, [&] {
        a_.run(5000);
        if (number % frames_between_holds == 1) {
          a_.wait_for_cpu(70'000, &compiler);
          add_sample("/camera throttled", a_.now + 1000, held += 70'000);
        }
        a_.run(5000);
      });
      a_.end(frame);
    }
  }

  void add_sample(std::string_view name, Us ts, Us value, ProcessId process = {}) {
    const TrackId track =
        sketch_.builder.counter_track(process, sketch_.text("cgroup"), sketch_.text(name));
    sketch_.builder.add(Counter{Sketch::at(ts), track, value * kMicrosecond});
  }
};

TEST_F(UnderQuota, ItIsTheLimitAndNotTheCpus) {
  run_frames(0, 3);
  EXPECT_EQ(limit(),
            "The limit at 29.6 fps is the CPU quota of /camera, which stops the work for 70% of "
            "the time.");
}

TEST_F(UnderQuota, ItIsNoLimitIfFramesComeNoFaster) {
  run_frames(100'000, 3);
  EXPECT_TRUE(limit().starts_with("The source sets the pace, 10.0 fps"));
}

TEST_F(Throughput, AThreadThatWaitsForItsOnlyFramesTaskIsNotInUse) {
  for (int number = 0; number < 100; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    a_.work_for(frame, [&] {
      const TaskId task = a_.run("load", 1500).submit("network", frame);
      sketch_.run_task(task, a_.now, 3500);
      a_.in_slice("synchronize", [&] { a_.wait_for(task); });
    });
    a_.end(frame);
  }
  const explain::Throughput throughput = find_throughput(index()).at(0);
  EXPECT_EQ(describe_limit(throughput),
            "The limit at 200 fps is that frames run one at a time; the next bottleneck is engine "
            "core0 of npu, in use 70% of the time.");
  EXPECT_EQ(throughput.resources.at(1).name, "load");
  EXPECT_NEAR(throughput.resources.at(1).used, 0.3, 0.01);
}

TEST_F(Throughput, AnEngineThatIsJustFullComesBeforeTheThreadThatWaitsForIt) {
  pipeline(1000, 500, 3510, 480);
  EXPECT_EQ(limit(), "The bottleneck at 250 fps is engine core0 of npu, in use 88% of the time.");
}

TEST_F(Throughput, FramesThatBeginTogetherAndEndTogetherHaveNoRate) {
  std::vector<FrameId> frames(100);
  for (int number = 0; number < 100; ++number) frames[number] = a_.run(1).begin(number, a_.now);
  a_.run("batch", 100'000);
  for (const FrameId frame : frames) a_.run(1).end(frame);
  EXPECT_TRUE(find_throughput(index()).empty());
}

TEST_F(Throughput, AnEngineIsIdleForWantOfAFrameOrOfTheHost) {
  pipeline(10'000, 4000, 1000);
  EXPECT_EQ(idle_reasons(),
            "no_frame  494010\nhost pre 400000\ndispatch  990\nunknown  10\nno_task  10\n");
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

TEST_F(Throughput, LoopsThatTakeTurnsOnAThreadAreMeasuredApart) {
  const auto pass = [&](std::string_view stream, int first, int count, Us load, auto work, Us dur) {
    for (int number = first; number < first + count; ++number) {
      const FrameId frame = a_.begin(number, a_.now, 0, stream);
      a_.run("load", load).run(work, dur).end(frame);
    }
  };
  for (int epoch = 0; epoch < 4; ++epoch) {
    pass("step", 20 * epoch, 20, 2000, "Adam.step", 8000);
    pass("validation", 5 * epoch, 5, 3000, "forward", 1000);
  }
  const std::vector<explain::Throughput> streams = find_throughput(index());
  EXPECT_EQ(describe_limit(streams.at(0)),
            "The bottleneck at 100 fps is thread a, in use 100% of the time: 80% in Adam.step, 20% "
            "in load.");
  EXPECT_EQ(describe_limit(streams.at(1)),
            "The bottleneck at 250 fps is thread a, in use 100% of the time: 75% in load, 25% in "
            "forward.");
}

TEST_F(Throughput, StreamsThatShareAThreadDoLimitEachOther) {
  for (int number = 0; number < 50; ++number) {
    const FrameId frame = a_.until(10'000 * number).begin(number, a_.now);
    a_.work_for(frame, "detect", 3000).end(frame);
    for (int sweep = 0; sweep < 2; ++sweep) {
      const FrameId other = a_.sleep(10).begin(2 * number + sweep, a_.now, 0, "radar");
      a_.work_for(other, "fft", 3000).end(other);
    }
  }
  const explain::Throughput camera = find_throughput(index()).at(0);
  EXPECT_NEAR(camera.rate_hz, 100, 0.1);
  EXPECT_NEAR(camera.resources.at(0).used, 0.9, 0.01);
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

TEST_F(Throughput, ADelayCountsFromWhenTheEngineIsFree) {
  // The first may wait behind work from before the trace.
  Us end = sketch_.run_task(a_.submit("first"), 8000, 2000);
  for (int i = 0; i < 5; ++i) end = sketch_.run_task(a_.submit("queued"), end + 5, 2000);
  sketch_.run_task(a_.submit("late"), end + 1500, 2000);
  EXPECT_EQ(findings(2), "late 1/1 worst 1500 dispatch\n");
}

TEST_F(Throughput, ATaskIsNotSubmittedUntilItsCallReturns) {
  sketch_.run_task(a_.submit("first"), 0, 100);
  const TaskId task = a_.until(100).submit("second");
  sketch_.run_task(task, a_.run("launch", 5000).now + 20, 100);
  EXPECT_EQ(idle_reasons(), "host launch 5000\ndispatch  20\n");
}

TEST_F(Throughput, ARunThatFollowsAnotherEnginesAtOnceHasWaitedForIt) {
  sketch_.run_task(a_.submit("first"), 0, 100);
  const Us end = sketch_.run_task(a_.submit("exchange"), 0, 5000, "link");
  sketch_.run_task(a_.submit("second"), end + 5, 100);
  EXPECT_EQ(idle_reasons(), "dependency exchange 4900\ndispatch  5\n");
}

TEST_F(Throughput, ARunIsComparedWithThoseAtItsPlaceInOtherFrames) {
  for (int number = 0; number < 10; ++number) {
    const FrameId frame = a_.begin(number, a_.now);
    sketch_.run_task(a_.submit("conv", frame), a_.now, number == 7 ? 400 : 100);
    a_.until(sketch_.run_task(a_.submit("conv", frame), a_.now, 3000)).end(frame);
  }
  EXPECT_EQ(findings(3), "conv 1/10 worst 400 \n");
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

class RealThroughput : public ShellTest {
 protected:
  void SetUp() override { WEFT_REQUIRE_SHARED_DATA(); }

  std::string ask(std::string_view file, std::string_view filter) const {
    return output_of(
        fmt::format("weft explain --json '{}' | jq -c '{}'", shared_data(file), filter));
  }
};

TEST_F(RealThroughput, TheLoaderAndTheOptimizerHaveTheirOwnShares) {
  constexpr std::string_view kShares =
      R"(.streams[0].throughput | [.limit, .resources[0].kind, (.resources[] | )"
      R"(select(.name | test("DataLoader|Optimizer.step")).utilisation * 100 | round)])";
  EXPECT_EQ(ask("gpu/kineto19_resnet_workers0.json.gz", kShares),
            R"(["one_at_a_time","thread",40,11])");
  EXPECT_EQ(ask("diagnosis-cases/optimizer_share.json", kShares),
            R"(["one_at_a_time","thread",70,7])");
}

TEST_F(RealThroughput, KernelsBehindEarlierOnesAreNoLateDispatch) {
  for (const char* file : {"gpu/vllm_decode_graph.json.gz", "gpu/kineto19_resnet_workers0.json.gz",
                           "diagnosis-cases/idle_whole_trace.json"}) {
    EXPECT_EQ(
        ask(file, R"(.checks[] | select(.name == "task_delay") | [.examined > 1, .findings])"),
        "[true,[]]")
        << file;
  }
}

}  // namespace
}  // namespace weft::test
