// Where the frames of a regular thread begin and end.
#include <gtest/gtest.h>

#include "periods/loops.h"

namespace weft::test {
namespace {

class Shape : public testing::Test, protected LoopSketch {
 protected:
  /// `other` is busy until then, and wakes the loop.
  void wait_for_other(Us dur) {
    other.until(loop.now - 100).run(dur + 100);
    loop.until(other.now, &other);
  }
  /// The loop's last sleep was at that place.
  void add_stack(Us since, std::string_view function) {
    CallsiteId& site = sites_[function];
    if (!site) site = sketch.builder.add(Callsite{.function = sketch.text(function)});
    sketch.builder.add(StackSample{Sketch::at(since), (loop.now - since) * kMicrosecond,
                                   loop.thread, SampleKind::kBlocked, site});
  }
  void add_timer_interrupt(Us ts) {
    sketch.builder.add(Interrupt{
        .ts = Sketch::at(ts - 2), .dur = 2 * kMicrosecond, .name = sketch.text("local_timer")});
  }
  /// The sketch does not say on which CPU a wake-up came.
  void wake_on_cpu_0() {
    for (const Id<ThreadState> id : sketch.builder.table<ThreadState>().ids()) {
      if (sketch.builder[id].woken_by == WakeSource::kInterrupt)
        sketch.builder.at<&ThreadState::waker_cpu>(id) = CpuId(0);
    }
  }

 private:
  std::map<std::string_view, CallsiteId> sites_;
};

class EveryTimer : public Shape, public testing::WithParamInterface<Timer> {
 protected:
  /// A loop that hurries after an overrun does the frames that it owes in the long one.
  std::string with_overrun(std::string_view cause) const {
    const int owed = GetParam() == Timer::kCatchesUp ? 3 : GetParam() == Timer::kRemainder ? 1 : 0;
    return fmt::format("loop {}: 40 {} {}ms", 100 - owed, cause, 27 + 2 * owed);
  }
};

INSTANTIATE_TEST_SUITE_P(Periods, EveryTimer,
                         testing::Values(Timer::kCatchesUp, Timer::kSkips, Timer::kRelative,
                                         Timer::kRemainder));

TEST_P(EveryTimer, ACalmLoopHasNoLateFrames) {
  play(GetParam());
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_P(EveryTimer, AHogIsNamed) {
  play(GetParam(), [&] { loop.wait_for_cpu(25'000, &hog); });
  EXPECT_EQ(explain(), with_overrun("preempted hog"));
}

TEST_P(EveryTimer, AWaitForTheDiskIsPartOfTheFrame) {
  play(GetParam(), [&] { loop.block_on_io(25'000); });
  EXPECT_EQ(explain(), with_overrun("io loop"));
}

TEST_P(EveryTimer, AWaitForALockIsFollowed) {
  play(GetParam(), [&] { wait_for_other(25'000); });
  EXPECT_EQ(explain(), with_overrun("compute other"));
}

TEST_P(EveryTimer, AWaitWithinThePeriodIsPartOfTheFrameToo) {
  play(GetParam(), [&] { wait_for_other(5000); });
  EXPECT_EQ(explain(), "loop 100: 40 compute other 7ms");
}

TEST_P(EveryTimer, APauseIsNotLate) {
  play(GetParam(), [&] {
    next += 3'000'000 + 3333, lateness = GetParam() == Timer::kRelative ? 3'003'333 : 0;
  });
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_P(EveryTimer, NorIsAPauseThatAnotherThreadEnds) {
  play(GetParam(), [&] {
    other.until(loop.now + 3'000'000).run(10);
    next = loop.until(other.now, &other).now;
  });
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_P(EveryTimer, NorIsAChangeOfRate) {
  for (const auto scheduler : {Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn}) {
    for (const Us new_period : {5000, 7000, 15'000, 20'000}) {
      LoopSketch script;
      script.sketch.scheduler = scheduler;
      script.play(GetParam(), [&] { script.period = new_period; });
      EXPECT_EQ(script.explain(), "loop 100:") << new_period;
    }
  }
}

TEST_P(EveryTimer, WithoutWakeUpsAFrameCountsFromWhenItWasDue) {
  sketch.scheduler = Sketch::Scheduler::kOwn;
  play(GetParam(), [&] {
    const Us due = GetParam() == Timer::kRelative ? loop.now + 10 + period : next + period;
    hog.until(due - 1000).run(5000);
    lateness = 4000;
  });
  EXPECT_EQ(explain(), "loop 100: 41 preempted hog 6ms");
}

TEST_F(Shape, JitterOfMicrosecondsIsNotLate) {
  period = 1000;
  play(loop, Timer::kSkips, 1000,
       [&](int number) { loop.wait_for_cpu(number == 700 ? 3000 : 1 + jitter(200), &hog).run(5); });
  EXPECT_EQ(explain(), "loop 1000: 700 preempted hog 3ms");
  EXPECT_EQ(explain({.deadline = 3100 * kMicrosecond}), "loop 1000:");
}

TEST_F(Shape, AWorkerOfEveryFrameIsNoStream) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    loop.run(500 + jitter(500));
    other.until(loop.now, &loop).run(number == 40 ? 20'000 : 6000);
    loop.run(10).until(other.now, &other).run(10);
  });
  EXPECT_EQ(explain(), "loop 100: 40 compute other 21ms");
}

TEST_F(Shape, AWaitForADeviceInEveryFrameIsNotTheLoopsSleep) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    loop.run(500 + jitter(500)).sleep(number == 40 ? 14'000 : 6000).run(400);
  });
  // The first sleep is longer than the others, and so begins no frame.
  EXPECT_EQ(explain(), "loop 99: 39 sleep loop 15ms");
}

TEST_F(Shape, TheDelayOfAThreadsWakerIsFollowed) {
  play(other, Timer::kSkips, 100, [&](int number) {
    if (number == 40) other.wait_for_cpu(25'000, &sketch.actor("hog", 1, "hog"));
    loop.until(other.run(500).now, &other).run(2000);
  });
  rest(loop);
  EXPECT_EQ(explain({.thread = "loop"}), "loop 100: 40 preempted hog 27ms");
}

TEST_F(Shape, AWakerThatSleptLongerHasDelayedNothing) {
  play(other, Timer::kSkips, 100, [&](int number) {
    if (number == 40) next += 33'000;
    loop.until(other.run(500).now, &other).run(2000);
  });
  rest(loop);
  EXPECT_EQ(explain({.thread = "loop"}), "loop 100:");
}

TEST_F(Shape, TheOtherEventsOfAnEventLoopAreNoPartOfAFrame) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    loop.run(2000);
    if (number % 3 != 1) return;
    other.until(loop.now + 1500 + jitter(5000)).run(10);
    loop.until(other.now, &other).run(number == 40 ? 12'000 : 50);
  });
  EXPECT_EQ(explain(), "loop 101: 41 compute loop 10ms");
}

TEST_F(Shape, StacksTellARareEventFromAWait) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    add_stack(loop.now - 5000, "epoll_wait");
    const Us since = loop.run(2000).now;
    if (number != 20 && number != 40) return;
    wait_for_other(5000);
    add_stack(since, number == 20 ? "epoll_wait" : "write");
    loop.run(10);
  });
  EXPECT_EQ(explain(), "loop 100: 40 compute other 7ms");
}

TEST_F(Shape, ALateTimerIsTheMachinesDoing) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    add_timer_interrupt(loop.now);
    loop.run(2000);
    if (number != 40) return;
    hog.until(next + 9000).run(15'000);
    lateness = 14'000;
  });
  wake_on_cpu_0();
  EXPECT_EQ(explain(), "loop 100: 41 preempted hog 16ms");
}

TEST_F(Shape, AFastLoopsLateTimerMayEndOnItsSchedule) {
  period = 1000;
  work = 10;
  play(Timer::kSkips, [&] { lateness = 7000; });
  EXPECT_TRUE(explain().starts_with("loop 100: 41 ") && explain().ends_with(" 7ms")) << explain();
}

TEST_F(Shape, ASlowLoopThatSleepsThroughWholePeriodsMeantTo) {
  play(Timer::kSkips, [&] { next += 3 * period; });
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_F(Shape, ATimerThatOthersOvertookWasSetForThen) {
  play(loop, Timer::kSkips, 100, [&](int number) {
    add_timer_interrupt(loop.now);
    loop.run(2000);
    if (number != 40) return;
    add_timer_interrupt(loop.now + 12'000);
    add_timer_interrupt(loop.sleep(23'000).now);
    loop.run(10);
  });
  wake_on_cpu_0();
  EXPECT_EQ(explain(), "loop 100: 40 sleep loop 25ms");
}

TEST_F(Shape, APollersWorkIsComparedWithItsLike) {
  play(loop, Timer::kRelative, 300, [&](int number) {
    if (number == 100) loop.wait_for_cpu(5000, &hog);
    loop.run(number == 201 ? 9000 : number % 3 == 0 ? 4000 : 30);
  });
  EXPECT_EQ(explain(), "loop 300: 100 preempted hog 5ms 201 compute loop 9ms");
}

TEST_F(Shape, LostEventsMakeNoLongFrame) {
  play(Timer::kSkips, [&] { loop.now += 55'000; });
  EXPECT_EQ(explain(), "loop 99:");
}

TEST_F(Shape, WhatAThreadDoesBeforeItExitsIsNoFrame) {
  rests = false;
  play(Timer::kSkips);
  sketch.builder.at<&Thread::end_ts>(loop.thread) = Sketch::at(loop.run(50'000).now);
  EXPECT_EQ(explain(), "loop 99:");
}

TEST_F(Shape, AFrameThatHangsNeverEnded) {
  rests = false;
  play(Timer::kSkips);
  loop.until(next + period).run(100).block_on_io(2'000'000);
  trace = sketch.finish();
  const explain::Explanation explanation(trace, {});
  ASSERT_EQ(explanation.streams().front().drops.size(), 1);
  EXPECT_EQ(explanation.streams().front().drops[0].causes[0].blame.kind, explain::Kind::kIo);
}

TEST_F(Shape, NorDidOneThatNeverGotItsCpu) {
  rests = false;
  play(Timer::kSkips);
  loop.until(next + period).wait_for_cpu(2'000'000, &hog);
  trace = sketch.finish();
  const explain::Explanation explanation(trace, {});
  ASSERT_EQ(explanation.streams().front().drops.size(), 1);
  EXPECT_EQ(culprit_of(trace, explanation.streams().front().drops[0].causes[0].activity), "hog");
}

}  // namespace
}  // namespace weft::test
