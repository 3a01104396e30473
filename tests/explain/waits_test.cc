// Waits that are no plain wake-up, queues that are no plain backlog, and the evidence for each.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "explain/sketch.h"
#include "export/text/writer.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using explain::Evidence;

class Waits : public ShellTest {
 protected:
  /// 20 frames on one thread, 100 ms apart: 1 ms of work, and then `step` in the slice "call".
  void frames(const std::function<void(int)>& step) {
    for (int number = 0; number < 20; ++number) {
      const FrameId frame = app_.until(number * 100'000).begin(number, app_.now);
      app_.work_for(frame, [&] {
        app_.run("prepare", 1000).in_slice("call", [&] {
          step(number);
          app_.run(200);
        });
      });
      app_.end(frame);
    }
  }

  /// Waits of 1 ms that time out.
  static void time_out(Actor& waiter, int count) {
    for (int i = 0; i < count; ++i) waiter.sleep(990).run(10);
  }

  /// The holder computes for 5.5 ms, and wakes the frame's thread from its sixth wait.
  void wait_for_lock() {
    holder_.until(app_.now).run("compact", 5500);
    time_out(app_, 5);
    app_.until(holder_.now, &holder_);
  }

  std::string verdict(const explain::Options& options = {}) {
    trace_ = sketch_.finish();
    return verdicts(trace_, options);
  }

  /// Of the first slow frame, after `verdict`.
  Evidence evidence() const {
    const explain::Explanation explanation(trace_, {});
    return explanation.streams().front().slow.at(0).cause.activity.evidence;
  }

  Sketch sketch_;
  Actor& app_ = sketch_.actor("app", 0);
  Actor& holder_ = sketch_.actor("holder", 1);
  Actor& other_ = sketch_.actor("other", 2);
  Trace trace_;
};

TEST_F(Waits, TimedWaitsInARowAreOneWaitForTheLastWaker) {
  frames([&](int number) {
    if (number == 10) wait_for_lock();
  });
  EXPECT_EQ(verdict(), "10: compute compact +5500\n");
  EXPECT_EQ(evidence(), Evidence::kInferred);
}

TEST_F(Waits, ASleepBeforeAWaitIsTheThreadsOwn) {
  frames([&](int number) {
    if (number != 10) return;
    app_.sleep(5000).run(10);
    holder_.until(app_.now).run("compact", 300);
    app_.until(holder_.now, &holder_);
  });
  EXPECT_EQ(verdict(), "10: sleep call +5000\n");
  EXPECT_EQ(evidence(), Evidence::kKernel);
}

TEST_F(Waits, ASleepBeforeABusyMutexIsTheThreadsOwnThoughItRecurs) {
  frames([&](int number) {
    holder_.until(app_.now);
    app_.sleep(number % 6 == 5 ? 8000 : 1000).run(10);
    holder_.run("tally", app_.now - holder_.now + (number % 5 == 3 ? 50 : 500));
    app_.until(holder_.now, &holder_);
  });
  EXPECT_EQ(verdict(), "5: sleep call +7000\n11: sleep call +7000\n17: sleep call +7000\n");
}

TEST_F(Waits, ASleepAfterWhichAMutexIsSometimesJustReleasedIsNoTimeOut) {
  frames([&](int number) {
    app_.sleep(number % 2 == 1 && number < 18 ? 5000 : 1).run(10);
    if (number % 6 != 1 || number > 13) return;
    holder_.until(app_.now - 5100).run("tally", 5120);
    app_.until(holder_.now, &holder_);
  });
  EXPECT_TRUE(contains(verdict(), "\n7: sleep call +"));
}

class ForcedTurns : public Waits {
 protected:
  /// Each frame sleeps three times for 2 ms. In frame 10, the holder spins meanwhile, so each sleep
  /// is followed by a time-out of 5 ms, and then by `take_over`.
  std::string verdict_with(const std::function<void()>& take_over) {
    const auto sleep_thrice = [&](bool is_contended) {
      for (int i = 0; i < 3; ++i) {
        app_.sleep(2000).run(10);
        if (!is_contended) continue;
        app_.sleep(5000).run(10);
        holder_.run(app_.now - holder_.now);
        take_over();
      }
    };
    frames([&](int number) {
      if (number != 10) return sleep_thrice(false);
      holder_.until(app_.now).in_slice("spin", [&] { sleep_thrice(true); });
    });
    return verdict();
  }
};

TEST_F(ForcedTurns, AHolderMayGiveWayBeforeTheWaiterSleepsAgain) {
  EXPECT_EQ(verdict_with([&] { holder_.until(app_.run(10).now, &app_).run(1); }),
            "10: compute spin +15000\n");
}

TEST_F(ForcedTurns, AHolderMayGiveWayAndWakeTheWaiter) {
  EXPECT_EQ(verdict_with([&] { app_.until(holder_.run(20).now, &holder_).run(10); }),
            "10: compute spin +15090\n");
}

TEST_F(ForcedTurns, AHolderMayFinishACallFirst) {
  EXPECT_EQ(verdict_with([&] {
              app_.until(holder_.run(1000).now, &holder_).run(10);
              holder_.run(5).until(app_.now, &app_).run(1);
            }),
            "10: compute spin +18030\n");
}

TEST_F(Waits, AWorkerThatEndsJustAsAPollLooksHasNotGivenWay) {
  frames([&](int number) {
    holder_.until(app_.run(10).now, &app_).run(1005);
    time_out(app_.sleep(1000).run(10), number == 10 ? 8 : 0);
  });
  EXPECT_EQ(verdict(), "10: sleep call +7920\n");
}

TEST_F(Waits, ACircleOfWaitsDoesNotHideWhatCameBefore) {
  frames([&](int number) {
    if (number != 10) return;
    app_.run(20'000);
    // The holder is woken in the midst of the time-outs, by the thread that seems to wait for it.
    holder_.until(app_.now + 1995, &app_).run("compact", 1505);
    time_out(app_, 3);
    app_.until(holder_.now, &holder_);
  });
  EXPECT_TRUE(verdict().starts_with("10: compute call +200"));
}

TEST_F(Waits, FramesThatAllWaitThroughOneEventAreNoStandingQueue) {
  std::vector<FrameId> open;
  open.reserve(30);
  for (int number = 0; number < 30; ++number)
    open.push_back(app_.begin(number, app_.run(1).now, 1000));
  holder_.until(app_.now, &app_).run("load", 50'000);
  app_.until(holder_.now, &holder_);
  for (const FrameId frame : open) app_.run(1).end(frame);
  const std::string text = verdict();
  EXPECT_TRUE(contains(text, "\n20: compute load +"));
  EXPECT_EQ(text.find("queue"), std::string::npos) << text;
}

TEST_F(Waits, OneTimeOutIsAWaitWhereOthersHaveBeen) {
  frames([&](int number) {
    if (number == 5) wait_for_lock();
    if (number != 10) return;
    holder_.until(app_.now - 100).in_slice("flush", [&] { holder_.run(100).sleep(1500).run(1); });
    time_out(app_, 1);
    app_.until(holder_.now, &holder_);
  });
  EXPECT_EQ(verdict(), "5: compute compact +5500\n10: sleep flush +1500\n");
}

TEST_F(Waits, ALockThatGoesToALaterWaiterFirstIsStillTheFirstHoldersFault) {
  frames([&](int number) {
    if (number != 10) return;
    holder_.until(app_.now).run("compact", 8500);
    other_.until(app_.now + 6000).in_slice("log", [&] {
      time_out(other_.run(100), 2);
      other_.until(holder_.now, &holder_).run(200);
    });
    time_out(app_, 8);
    app_.until(other_.now, &other_);
  });
  EXPECT_EQ(verdict(), "10: compute compact +8500\n");
}

TEST_F(Waits, AWakerThatAskedAnotherThreadKeepsItsOwnPart) {
  frames([&](int number) {
    if (number != 10) return;
    other_.until(app_.now).in_slice("serve", [&] {
      holder_.until(other_.run(6000).now, &other_).run("compact", 2500);
      time_out(other_, 2);
      other_.until(holder_.now, &holder_).run(200);
    });
    time_out(app_, 8);
    app_.until(other_.now, &other_);
  });
  EXPECT_EQ(verdict(), "10: compute serve +6200\n");
}

TEST_F(Waits, AReleaseBetweenTwoWaitsIsFoundByTheHoldersSlice) {
  frames([&](int number) {
    if (number == 5) wait_for_lock();
    if (number != 10) return;
    holder_.until(app_.now).run("compact", 3990);
    time_out(app_, 4);
  });
  EXPECT_EQ(verdict(), "5: compute compact +5500\n10: compute compact +3990\n");
}

TEST_F(Waits, TimeOutsAtALockWithNoHolderInSightAreUnknown) {
  frames([&](int number) {
    if (number == 5) wait_for_lock();
    if (number == 10) time_out(app_, 4);
  });
  EXPECT_EQ(verdict(), "5: compute compact +5500\n10: unknown missing data +3990\n");
}

TEST_F(Waits, PollsThatOnceMetAMutexAreNoLock) {
  frames([&](int number) {
    time_out(app_, number == 10 ? 8 : 2);
    if (number == 5) app_.until(holder_.until(app_.now).run(20).now, &holder_);
  });
  EXPECT_EQ(verdict(), "10: sleep call +5940\n");
}

TEST_F(Waits, PollingForWhatIsNotKnownIsOnlyProbablyASleep) {
  frames([&](int number) { time_out(app_, number == 10 ? 4 : 0); });
  EXPECT_EQ(verdict(), "10: sleep call +3960\n");
  EXPECT_EQ(evidence(), Evidence::kInferred);
}

TEST_F(Waits, WithoutTheSchedulerTheEvidenceIsWhatTheProgramRecorded) {
  sketch_.scheduler = Sketch::Scheduler::kNone;
  frames([&](int number) { app_.run(number == 10 ? 4000 : 0); });
  EXPECT_EQ(verdict(), "10: slice call +4000\n");
  EXPECT_EQ(evidence(), Evidence::kRecorded);
}

class Requests : public Waits {
 protected:
  /// In frame 10 the server takes 5 ms, on the CPU of the thread that has just woken it.
  void ask(bool is_habit) {
    Actor& server = sketch_.actor("server", 1, "server");
    frames([&](int number) {
      app_.run(10);
      if (number != 10 && !is_habit) return;
      server.cpu = number == 10 ? app_.cpu : 1;
      server.until(app_.now, &app_).run("look_up", number == 10 ? 5000 : 300);
      number == 10 ? app_.wait_for_cpu(5000, &server) : app_.until(server.now, &server);
    });
  }
};

TEST_F(Requests, AServerThatTakesItsClientsCpuIsStillWaitedFor) {
  ask(true);
  EXPECT_EQ(verdict(), "10: compute look_up +4700\n");
}

TEST_F(Requests, AThreadThatIsWokenAndNeverWaitedForIsAHog) {
  ask(false);
  EXPECT_EQ(verdict(), "10: preempted server +5000\n");
}

TEST_F(Requests, AnUntracedServerIsNamedForASleepOnlyOnceItHasTheRequest) {
  Actor& server = sketch_.actor("server", 1, "server");
  sketch_.builder.at<&Thread::kernel_only>(server.thread) = 1;
  frames([&](int number) {
    app_.run(10);
    number == 15 ? server.until(app_.now + 4000) : server.until(app_.now, &app_);
    server.run(50).sleep(number == 10 ? 5000 : 0).run(50);
    app_.until(server.now, &server);
  });
  EXPECT_EQ(verdict(), "10: sleep server +5000\n15: sleep call +4000\n");
}

TEST_F(Waits, ExtraWorkOutranksThePreemptionThatItBrings) {
  const Actor& rival = sketch_.actor("rival", 0, "rival");
  frames([&](int number) {
    for (int i = 0; number == 10 && i < 4; ++i) app_.run(2000).wait_for_cpu(3000, &rival);
    if (number == 15) app_.run(400).wait_for_cpu(12'000, &rival);
  });
  EXPECT_EQ(verdict(), "10: compute call +8000\n15: preempted rival +12000\n");
}

TEST_F(Waits, AFrameInheritsTheDelayOfAnotherStreamsFrameAheadOfIt) {
  for (int number = 0; number < 20; ++number) {
    const FrameId camera = other_.until(number * 100'000).begin(number, other_.now);
    const FrameId radar = other_.begin(number, other_.now + 1, 0, "radar");
    app_.until(other_.run(10).now, &other_).work_for(radar, [&] {
      app_.run("filter", 1000).in_slice("load", [&] {
        app_.sleep(number == 10 ? 8000 : 0).run(50);
      });
    });
    app_.end(radar);
    app_.work_for(camera, "detect", 2000).end(camera);
  }
  EXPECT_EQ(verdict(), "10: sleep load +8000 (from 10)\n");
}

TEST_F(Waits, AFlowAloneCarriesAFrameAndItsQueue) {
  sketch_.scheduler = Sketch::Scheduler::kNone;
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = app_.until(number * 5000).begin(number, app_.now);
    const auto pass = [&](Actor& actor, Us since, std::string_view slice, Us dur) {
      actor.until(since).in_slice(slice, [&] {
        sketch_.builder.add_flow_point({static_cast<uint64_t>(number + 1),
                                        Sketch::at(actor.now + 1),
                                        sketch_.builder.track_of(actor.thread)});
        actor.run(dur);
      });
    };
    pass(app_, app_.now, "capture", 100);
    pass(holder_, app_.now, "detect", number == 10 ? 9000 : 2000);
    pass(other_, holder_.now, "publish", 500);
    other_.end(frame);
  }
  EXPECT_EQ(verdict(), "10: slice detect +7000\n11: slice detect +4000 (from 10)\n");
}

TEST_F(Waits, AFlowLeadsToAHelperThatAThreadSpinsFor) {
  frames([&](int number) {
    const auto mark = [&](const Actor& actor) {
      sketch_.builder.add_flow_point({static_cast<uint64_t>(number + 1), Sketch::at(actor.now - 1),
                                      sketch_.builder.track_of(actor.thread)});
    };
    mark(holder_.until(app_.now + 5).run("decode", number == 10 ? 6000 : 1000));
    mark(app_.run(holder_.now - app_.now + 5));
  });
  EXPECT_EQ(verdict(), "10: compute decode +5000\n");
}

TEST_F(Waits, AFlowIsFollowedIntoAWaitThatGoesOnToUnpackWhatCame) {
  sketch_.scheduler = Sketch::Scheduler::kNone;
  frames([&](int number) {
    const auto mark = [&](const Actor& actor) {
      sketch_.builder.add_flow_point({static_cast<uint64_t>(number + 1), Sketch::at(actor.now - 1),
                                      sketch_.builder.track_of(actor.thread)});
    };
    app_.in_slice("wait", [&] {
      mark(holder_.until(app_.now + 5).run("fetch", number == 10 ? 6000 : 1000));
      mark(app_.run(holder_.now - app_.now + 5).run("unpack", 100).run(5));
    });
  });
  EXPECT_EQ(verdict(), "10: slice fetch +5000\n");
}

TEST_F(Waits, ABranchPassesItsDelayOnThoughItWasBesideItsFramesPath) {
  Actor& join = sketch_.actor("join", 3);
  Actor& spare = sketch_.actor("other2", 4);
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = app_.until(number * 5000).begin(number, app_.now);
    app_.work_for(frame, "split", 100);
    holder_.until(app_.now, &app_).work_for(frame, "track", number == 10 ? 9000 : 2000);
    // Frame 10 waits for its detection, and the next one gets the other detector.
    Actor& detector = number % 2 == 0 ? other_ : spare;
    detector.until(app_.now, &app_).work_for(frame, "detect", number == 10 ? 9500 : 2500);
    const Actor& last = holder_.now > detector.now ? holder_ : detector;
    join.until(last.now, &last).work_for(frame, "fuse", 100).end(frame);
  }
  const std::string text = verdict();
  EXPECT_TRUE(contains(text, "10: compute detect +7000\n11: compute track +4000 (from 10)\n"));
}

TEST_F(Waits, AnOutsiderOnTheOtherCpuIsNoExcuseForABranchThatComputesLonger) {
  Actor& outsider = sketch_.actor("outsider", 2, "outsider");
  for (int number = 0; number < 20; ++number) {
    const FrameId frame = app_.until(number * 100'000).begin(number, app_.now);
    app_.work_for(frame, "split", 100);
    holder_.until(app_.now, &app_).work_for(frame, "track", number == 10 ? 9000 : 1000);
    other_.cpu = number == 10 ? holder_.cpu : outsider.cpu;
    other_.until(app_.now, &app_).work_for(frame, [&] {
      if (number == 10) other_.run(0).wait_for_cpu(9000, &holder_);
      other_.run("count", 1100);
    });
    if (number == 10) outsider.until(app_.now).run(9000);
    other_.end(frame);
  }
  EXPECT_EQ(verdict(), "10: compute track +8000\n");
}

TEST_F(Waits, ALongQueueAtAThreadWithNoScopesPassesADelayOn) {
  for (int number = 0; number < 600; ++number) {
    const FrameId frame = app_.until(number * 1000).begin(number, app_.now);
    app_.work_for(frame, "capture", 10);
    holder_.until(app_.now, &app_).in_slice("infer", [&] {
      const TaskId task = holder_.run(50).submit("network", frame);
      sketch_.run_task(task, holder_.now, number == 100 ? 200'500 : 500);
      holder_.wait_for(task).run(10);
    });
    holder_.end(frame);
  }
  EXPECT_TRUE(contains(verdict(), "\n250: device network +13"));
}

class Queues : public Waits {
 protected:
  /// A stage that is never idle, and 200 frames that each find `depth(number)` ahead of them.
  /// Frame 150 sleeps in it.
  std::string verdict_with(const std::function<int(int)>& depth) {
    std::vector<Us> ends;
    for (int number = 0; number < 200; ++number) {
      const int leaving = number - depth(number) - 1;
      const FrameId frame = app_.until(leaving < 0 ? 0 : ends[leaving]).begin(number, app_.now);
      app_.work_for(frame, "capture", 10);
      holder_.until(app_.now, &app_).work_for(frame, [&] {
        holder_.in_slice("detect", [&] { holder_.run(1000).sleep(number == 150 ? 20'000 : 0); });
      });
      holder_.end(frame);
      ends.push_back(holder_.now);
    }
    return verdict();
  }
};

TEST_F(Queues, OneThatWandersButNeverEmptiesIsTypical) {
  const std::string text = verdict_with([](int number) { return number < 80 ? 3 : 7; });
  EXPECT_TRUE(text.starts_with("150: sleep detect +20000\n151: sleep detect +20000 (from 150)\n"))
      << text;
  EXPECT_EQ(std::ranges::count(text, '\n'), 8) << text;
}

TEST_F(Queues, OneThatKeepsGrowingIsNot) {
  EXPECT_TRUE(
      contains(verdict_with([](int number) { return 8 + number / 8; }), "\n20: queue detect +"));
}

TEST_F(Waits, SqlHasTheEdgesOfAJoinWithTheirSlack) {
  Actor& join = sketch_.actor("join", 3);
  const FrameId frame = app_.begin(0, 0);
  app_.work_for(frame, "split", 100);
  holder_.until(app_.now, &app_).work_for(frame, "track", 2000);
  other_.until(app_.now, &app_).work_for(frame, "detect", 2700);
  join.until(other_.now, &other_).work_for(frame, "fuse", 100).end(frame);
  text::write_trace(sketch_.finish(), File::open(path("trace.txt"), O_WRONLY | O_CREAT));
  EXPECT_EQ(query("select a.name, kind, evidence, (slack_ns + 500) / 1000 from edge "
                  "join thread a on a.utid = from_utid join thread b on b.utid = to_utid "
                  "where b.name = 'join' order by 1, 2",
                  "trace.txt"),
            "holder,hand_over,recorded,700\nother,hand_over,recorded,0\nother,wake_up,kernel,0");
}

}  // namespace
}  // namespace weft::test
