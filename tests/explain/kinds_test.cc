// Each kind of cause, in frame 10 of a loop on one thread.
#include <gtest/gtest.h>

#include "explain/sketch.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Kinds : public testing::Test {
 protected:
  /// `body(frame, extra)` is the slice "infer"; `extra` is 5 ms in frame 10, and else 0.
  void loop(const std::function<void(FrameId, Us)>& body) {
    for (int number = 0; number < 20; ++number) {
      const FrameId frame = main_.until(number * 20'000).begin(number, main_.now);
      main_.work_for(frame, [&] {
        main_.run("resize", 1000).in_slice("infer", [&] { body(frame, number == 10 ? 5000 : 0); });
      });
      main_.end(frame);
    }
    trace_ = sketch_.finish();
  }

  /// With a task of 2 ms, which `plant(task, extra)` runs.
  void loop_with_task(const std::function<void(TaskId, Us)>& plant,
                      TaskKind kind = TaskKind::kCompute, Us lateness = 0) {
    loop([&](FrameId frame, Us extra) {
      const TaskId task = main_.run(100).submit("network", frame, kind);
      plant(task, extra);
      main_.wait_for(task, 50 + (extra != 0 ? lateness : 0)).run(100);
    });
  }

  std::string verdict() const { return verdicts(trace_); }
  std::string limits() const {
    std::string text;
    for (const std::string& line : list_limits(explain::Explanation(trace_, {})))
      text += line + '\n';
    return text;
  }

  Sketch sketch_;
  Actor& main_ = sketch_.actor("main");
  Actor& other_ = sketch_.actor("other", 1);
  Actor& hog_ = sketch_.actor("logrotate", 0, "logrotate");
  Trace trace_;
};

TEST_F(Kinds, ComputeNamesTheSliceThatRanLongerAndNotTheLongest) {
  loop([&](FrameId, Us extra) { main_.run("big", 7000).run("small", 100 + extra); });
  EXPECT_EQ(verdict(), "10: compute small +5000\n");
  EXPECT_EQ(limits(), "");
}

TEST_F(Kinds, PreemptedNamesWhoHeldTheCpuAndNotWhoRanNext) {
  const Actor& kworker = sketch_.actor("kworker/0:1", 0, "kworker");
  loop([&](FrameId, Us extra) {
    main_.run(1000);
    if (extra != 0) main_.wait_for_cpu(20, &kworker).wait_for_cpu(extra, &hog_);
    main_.run(1000);
  });
  EXPECT_EQ(verdict(), "10: preempted logrotate +5000\n");
}

TEST_F(Kinds, WorkThatTakesTurnsWithOtherWorkHasNotTakenLonger) {
  int number = 0;
  loop([&](FrameId, Us extra) {
    main_.run(std::array{"left", "right", "centre"}[number % 3], 7000);
    main_.run("step " + std::to_string(number++), 500).wait_for_cpu(extra, &hog_).run(10);
  });
  EXPECT_EQ(verdict(), "10: preempted logrotate +5000\n");
}

TEST_F(Kinds, WorkThatFewFramesDoIsExcess) {
  loop([&](FrameId, Us extra) { main_.run(1000).run("collect", extra); });
  EXPECT_EQ(verdict(), "10: compute collect +5000\n");
}

TEST_F(Kinds, NamesakesInOtherProcessesAreOtherCulprits) {
  const Actor& web = sketch_.actor("worker1", 0, "web");
  const Actor& backup = sketch_.actor("worker2", 0, "backup");
  loop([&](FrameId, Us extra) {
    main_.run(1000).wait_for_cpu(extra, &web).wait_for_cpu(extra / 2, &backup).run(10);
  });
  EXPECT_EQ(verdict(), "10: preempted worker1 +5000\n");
}

TEST_F(Kinds, AThreadThatWasMovedWaitedWhereItRanBefore) {
  loop([&](FrameId, Us extra) {
    main_.run(1000);
    if (extra != 0) {
      sketch_.builder.add(Sched{Sketch::at(main_.now), extra * kMicrosecond, 0, hog_.thread});
      main_.cpu = 1;
      main_.wait_for_cpu(extra, nullptr);
    }
    main_.run(1000).cpu = 0;
  });
  EXPECT_EQ(verdict(), "10: preempted logrotate +5000\n");
}

TEST_F(Kinds, Interrupt) {
  loop([&](FrameId, Us extra) {
    if (extra != 0) {
      const Timestamp ts = Sketch::at(main_.now + 500);
      sketch_.builder.add(
          Interrupt{ts, extra * kMicrosecond, 0, InterruptKind::kSoft, 3, sketch_.text("NET_RX")});
      sketch_.builder.add(Interrupt{ts + 1000, 100 * kMicrosecond, 0, InterruptKind::kHard, 9,
                                    sketch_.text("eth0")});
    }
    main_.run(2000 + extra);
  });
  EXPECT_EQ(verdict(), "10: interrupt NET_RX +4900\n");
}

TEST_F(Kinds, Sleep) {
  loop([&](FrameId, Us extra) { main_.run(1000).sleep(500 + extra).run(1000); });
  EXPECT_EQ(verdict(), "10: sleep infer +5000\n");
}

TEST_F(Kinds, Io) {
  loop([&](FrameId, Us extra) { main_.run(1000).block_on_io(100 + extra).run(1000); });
  EXPECT_EQ(verdict(), "10: io infer +5000\n");
}

TEST_F(Kinds, Wakeup) {
  loop([&](FrameId, Us extra) {
    main_.run(1000).sleep(100).wait_for_cpu(10 + extra, nullptr).run(1000);
  });
  EXPECT_EQ(verdict(), "10: wakeup cpu 0 +5000\n");
}

TEST_F(Kinds, Steal) {
  loop([&](FrameId, Us extra) {
    main_.charged = extra != 0 ? 0.375 : 1;
    main_.run(3000 + extra).charged = 1;
  });
  EXPECT_EQ(verdict(), "10: steal cpu 0 +5000\n");
}

TEST_F(Kinds, Throttled) {
  const TrackId track =
      sketch_.builder.counter_track({}, sketch_.text("cpufreq"), sketch_.text("cpu 0 frequency"));
  sketch_.builder.at<&Track::cpu>(track) = CpuId(0);
  sketch_.builder.add(Counter{Sketch::at(0), track, int64_t{2'000'000}});
  loop([&](FrameId, Us extra) {
    sketch_.builder.add(
        Counter{Sketch::at(main_.now), track, int64_t{extra != 0 ? 1'000'000 : 2'000'000}});
    main_.run(5000 + extra);
    sketch_.builder.add(Counter{Sketch::at(main_.now), track, int64_t{2'000'000}});
  });
  EXPECT_EQ(verdict(), "10: throttled cpu 0 +5000\n");
}

TEST_F(Kinds, ACpuThatIsAlwaysSlowExplainsNothing) {
  const TrackId track =
      sketch_.builder.counter_track({}, sketch_.text("cpufreq"), sketch_.text("cpu 0 frequency"));
  sketch_.builder.at<&Track::cpu>(track) = CpuId(0);
  sketch_.builder.add(Counter{Sketch::at(-10), track, int64_t{2'000'000}});
  sketch_.builder.add(Counter{Sketch::at(-5), track, int64_t{500'000}});
  loop([&](FrameId, Us extra) { main_.run(5000 + extra); });
  EXPECT_EQ(verdict(), "10: compute infer +5000\n");
}

TEST_F(Kinds, ALockHolderCountsOnlyFromTheStartOfTheWait) {
  loop([&](FrameId, Us extra) {
    main_.run(1000);
    if (extra != 0) {
      other_.until(main_.now - 9000).run("earlier", 8000).run("compact", 1000 + extra);
      main_.until(other_.now, &other_);
    }
    main_.run(1000);
  });
  EXPECT_EQ(verdict(), "10: compute compact +5000\n");
}

TEST_F(Kinds, AChainOfWaitsEndsAtWhatHeldItUp) {
  Actor& third = sketch_.actor("third", 2);
  loop([&](FrameId, Us extra) {
    main_.run(1000);
    if (extra != 0) {
      third.until(main_.now - 100).in_slice("flush", [&] {
        third.block_on_io(100 + extra).run(10);
      });
      other_.until(main_.now - 50).in_slice("log", [&] {
        other_.run(10).until(third.now, &third).run(10);
      });
      main_.until(other_.now, &other_);
    }
    main_.run(1000);
  });
  EXPECT_EQ(verdict(), "10: io flush +5000\n");
  const explain::Explanation explanation(trace_, {});
  const auto chain = explain::chain_of(explanation.streams()[0].slow[0].cause.activity);
  ASSERT_EQ(chain.size(), 2);
  EXPECT_EQ(explain::name_of(trace_, chain[0].slice), "infer");
  EXPECT_EQ(explain::name_of(trace_, chain[1].slice), "log");
}

TEST_F(Kinds, AnUntracedWakerThatSleptLeavesTheSleepToItsWaiter) {
  sketch_.builder.at<&Thread::kernel_only>(other_.thread) = 1;
  loop([&](FrameId, Us extra) {
    main_.run(1000);
    if (extra != 0) main_.until(other_.until(main_.now + extra).run(10).now, &other_);
    main_.run(1000);
  });
  EXPECT_EQ(verdict(), "10: sleep infer +5000\n");
}

TEST_F(Kinds, DeviceNamesTheOperator) {
  loop_with_task([&](TaskId task, Us extra) {
    sketch_.run_task(task, main_.now, 2000 + extra);
    sketch_.add_operator(task, "conv1", main_.now, 1500);
    sketch_.add_operator(task, "conv2", main_.now + 1500, 500 + extra);
  });
  EXPECT_EQ(verdict(), "10: device conv2 +5000\n");
}

TEST_F(Kinds, Transfer) {
  loop_with_task([&](TaskId task, Us extra) { sketch_.run_task(task, main_.now, 2000 + extra); },
                 TaskKind::kTransfer);
  EXPECT_EQ(verdict(), "10: transfer network +5000\n");
}

TEST_F(Kinds, Stall) {
  loop_with_task([&](TaskId task, Us extra) {
    sketch_.run_task(task, main_.now, 2000 + extra);
    const TrackId engine = sketch_.builder.engine_track(sketch_.text("npu"), sketch_.text("core0"));
    sketch_.builder.add(Stall{Sketch::at(main_.now + 100), (100 + extra) * kMicrosecond, engine,
                              task, StallKind::kMemory});
  });
  EXPECT_EQ(verdict(), "10: stall memory +5000\n");
}

TEST_F(Kinds, Dispatch) {
  loop_with_task(
      [&](TaskId task, Us extra) { sketch_.run_task(task, main_.now + 20 + extra, 2000); });
  EXPECT_EQ(verdict(), "10: dispatch network +5000\n");
}

TEST_F(Kinds, Completion) {
  loop_with_task([&](TaskId task, Us) { sketch_.run_task(task, main_.now, 2000); },
                 TaskKind::kCompute, 5000);
  EXPECT_EQ(verdict(), "10: completion network +5000\n");
}

TEST_F(Kinds, QueueNamesTheTaskAheadAndItsProcess) {
  loop_with_task([&](TaskId task, Us extra) {
    if (extra != 0)
      sketch_.run_task(hog_.until(main_.now - 500).submit("bulk"), main_.now - 500, 500 + extra);
    sketch_.run_task(task, main_.now, 2000);
  });
  EXPECT_EQ(verdict(), "10: queue bulk (logrotate) +5000\n");
}

TEST_F(Kinds, ARunThatStartsAsAnotherQueuesEndsHasWaitedForIt) {
  loop_with_task([&](TaskId task, Us extra) {
    if (extra != 0)
      sketch_.run_task(hog_.until(main_.now - 500).submit("bulk"), main_.now - 500, 500 + extra,
                       "their queue");
    sketch_.run_task(task, main_.now + extra + 10, 2000);
    // The two queues do overlap at times.
    if (extra != 0)
      sketch_.run_task(hog_.submit("small"), main_.now + extra + 500, 10, "their queue");
  });
  EXPECT_EQ(verdict(), "10: queue bulk (logrotate) +5000\n");
}

TEST_F(Kinds, BehindAFrameOfManyTasksTheQueueIsTheEngines) {
  for (int number = 0; number < 8; ++number) {
    const FrameId frame = main_.until(Us{number} * 2000).begin(number, Us{number} * 2000);
    Us end = 0;
    for (int kernel = 0; kernel < 100; ++kernel) {
      end =
          sketch_.run_task(main_.submit("kernel " + std::to_string(kernel), frame), main_.now, 30);
    }
    sketch_.builder.at<&Frame::dur>(frame) = (end - main_.now) * kMicrosecond;
  }
  trace_ = sketch_.finish();
  EXPECT_TRUE(contains(verdict(), "7: queue core0 (app) +7000"));
}

TEST_F(Kinds, AFrameWithNoThreadEndsWithTheCompletionOfItsLastTask) {
  for (int number = 0; number < 8; ++number) {
    const FrameId frame = main_.until(Us{number} * 9000).begin(number, Us{number} * 9000);
    const TaskId task = main_.submit("node", frame);
    const Us end = sketch_.run_task(task, main_.now, 2000) + (number == 5 ? 3000 : 0);
    sketch_.builder.at<&Task::done_ts>(task) = Sketch::at(end);
    sketch_.builder.at<&Frame::dur>(frame) = (end - main_.now) * kMicrosecond;
  }
  trace_ = sketch_.finish();
  EXPECT_EQ(verdict(), "5: completion node +3000\n");
}

TEST_F(Kinds, EnginesThatNeverOverlapShareOneQueue) {
  loop_with_task([&](TaskId task, Us extra) {
    if (extra != 0) sketch_.run_task(hog_.until(main_.now).submit("bulk"), main_.now, extra);
    sketch_.run_task(task, main_.now + extra + 900, 2000, "dma");
  });
  EXPECT_EQ(verdict(), "10: queue bulk (logrotate) +5000\n");
}

TEST_F(Kinds, AHostThatSpinsForATaskWithNoMarkHasALateCompletion) {
  loop([&](FrameId frame, Us extra) {
    const TaskId task = main_.run(100).submit("network", frame);
    main_.run(sketch_.run_task(task, main_.now, 2000) + 5 + extra - main_.now);
    sketch_.builder.at<&Task::done_ts>(task) = Sketch::at(main_.now);
    sketch_.builder.at<&Task::done_utid>(task) = main_.thread;
    main_.run(10);
  });
  EXPECT_EQ(verdict(), "10: completion network +5000\n");
}

TEST_F(Kinds, ADriverThatReportsRunsCanBePreempted) {
  loop_with_task([&](TaskId task, Us extra) {
    sketch_.run_task(task, main_.now, 2000 + extra);
    other_.until(main_.now - 10).run(20).sleep(1980).wait_for_cpu(extra, &hog_).run(20);
  });
  EXPECT_EQ(verdict(), "10: preempted logrotate +5000\n");
}

TEST_F(Kinds, ARunThatInterruptsOursIsAheadOfIt) {
  loop_with_task([&](TaskId task, Us extra) {
    sketch_.run_task(task, main_.now, 2000 + extra);
    if (extra == 0) return;
    TaskRun urgent = sketch_.builder[Id<TaskRun>(sketch_.builder.table<TaskRun>().size() - 1)];
    urgent.task_id = hog_.until(main_.now + 1000).submit("urgent");
    urgent.ts = Sketch::at(hog_.now);
    urgent.dur = extra * kMicrosecond;
    sketch_.builder.add(urgent);
  });
  EXPECT_EQ(verdict(), "10: queue urgent (logrotate) +5000\n");
}

TEST_F(Kinds, ADeviceThatIsTheCpuCanBePreempted) {
  loop([&](FrameId frame, Us extra) {
    const TaskId task = main_.run(100).submit("kernel", frame);
    sketch_.run_task(task, main_.now, 2000 + extra);
    other_.until(main_.now).run(1000);
    if (extra != 0) other_.wait_for_cpu(extra, &hog_);
    other_.run(1010);
    sketch_.builder.at<&Task::wait_ts>(task) = Sketch::at(main_.now);
    sketch_.builder.at<&Task::wait_utid>(task) = main_.thread;
    sketch_.builder.at<&Task::done_ts>(task) =
        Sketch::at(main_.until(other_.now, &other_).run(10).now);
  });
  EXPECT_EQ(verdict(), "10: preempted logrotate +5000\n");
}

TEST_F(Kinds, WithoutSchedulerDataItSaysOnlyWhichSlice) {
  sketch_.scheduler = Sketch::Scheduler::kNone;
  loop([&](FrameId, Us extra) { main_.run(1000).wait_for_cpu(extra, &hog_); });
  EXPECT_EQ(verdict(), "10: slice infer +5000\n");
  EXPECT_TRUE(contains(limits(), "no scheduler data"));
}

TEST_F(Kinds, WithOnlyOwnThreadsItNamesNoHog) {
  sketch_.scheduler = Sketch::Scheduler::kOwn;
  loop([&](FrameId, Us extra) { main_.run(1000).wait_for_cpu(extra, &hog_).run(10); });
  EXPECT_EQ(verdict(), "10: preempted an unrecorded thread +5000\n");
  EXPECT_TRUE(contains(limits(), "only of your own threads"));
}

TEST_F(Kinds, TimeWithLostEventsIsUnknown) {
  loop([&](FrameId, Us extra) {
    if (extra != 0) sketch_.add_loss(main_.now + 500, extra, &main_);
    main_.run(1000 + extra);
  });
  EXPECT_EQ(verdict(), "10: unknown lost events +6000\n");
  EXPECT_TRUE(contains(limits(), "events were lost during 1 slow frame"));
}

TEST_F(Kinds, AnotherThreadsLossLeavesComputeKnown) {
  loop([&](FrameId, Us extra) {
    if (extra != 0) sketch_.add_loss(main_.now, extra, &other_);
    main_.run(1000 + extra);
  });
  EXPECT_EQ(verdict(), "10: compute infer +5000\n");
}

TEST_F(Kinds, TimeWithLostKernelEventsIsUnknown) {
  loop([&](FrameId, Us extra) {
    if (extra != 0) sketch_.add_loss(main_.now + 1000, extra, nullptr, true);
    main_.run(1000).now += extra;
    main_.run(10);
  });
  EXPECT_EQ(verdict(), "10: unknown lost events +5000\n");
}

TEST_F(Kinds, AnEngineThatSeemsIdleDuringALossIsNotBlamed) {
  loop_with_task([&](TaskId task, Us extra) {
    if (extra != 0) sketch_.add_loss(main_.now + 1000, 100, &other_);
    sketch_.run_task(task, main_.now + extra, 2000);
  });
  EXPECT_EQ(verdict(), "10: unknown lost events +5000\n");
}

TEST_F(Kinds, ADelayWithinTheClocksErrorIsUnknown) {
  sketch_.builder.add(Clock{sketch_.text("npu timer"), 0.0, 6 * kMillisecond});
  loop_with_task(
      [&](TaskId task, Us extra) { sketch_.run_task(task, main_.now + 20 + extra, 2000); });
  EXPECT_EQ(verdict(), "10: unknown clock error +5000\n");
  EXPECT_TRUE(contains(limits(), "clock npu timer may be off by 6.00 ms"));
}

}  // namespace
}  // namespace weft::test
