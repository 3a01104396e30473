// Each program here is run twice: as it is, and really changed. The prediction from the first run
// must be what the second gives.
#include "analysis/explain/replay/what_if.h"

#include <gtest/gtest.h>

#include "analysis/explain/report/what_if_text.h"
#include "explain/sketch.h"

namespace weft::test {
namespace {

namespace replay = explain::replay;

constexpr int kFrames = 200;

class Program : public Sketch {
 public:
  explicit Program(replay::Change change) : change_(std::move(change)) {}

  /// How long that work takes in this version. It varies by 5% from one time to the next.
  Us cost(std::string_view name, Us usual) {
    const auto count = calls_[std::string(name)]++;
    const Us varied =
        usual + usual * ((count * count * 7 + std::ssize(name) + usual / 100) % 11 - 5) / 100;
    return name == change_.name ? static_cast<Us>(static_cast<double>(varied) * change_.factor)
                                : varied;
  }
  void work(Actor& actor, std::string_view name, Us usual) { actor.run(name, cost(name, usual)); }
  /// On a CPU of its own.
  Actor& thread(std::string_view name) { return actor(name, cpus_++); }

 private:
  replay::Change change_;
  std::map<std::string, int64_t> calls_;
  uint32_t cpus_ = 0;
};

using Script = std::function<void(Program&)>;

replay::Prediction predict(const Script& script, const replay::Change& made,
                           const replay::Change& asked) {
  Program program(made);
  script(program);
  const Trace trace = program.finish();
  return replay::find_what_if(explain::Explanation(trace, {}), {&asked, 1}).predictions.front();
}

replay::Prediction expect_foreseen(const Script& script, const replay::Change& change) {
  SCOPED_TRACE(explain::as_argument(change));
  const replay::Prediction prediction = predict(script, {}, change);
  const replay::Figures truth = predict(script, change, {"*", 1}).before;
  EXPECT_NEAR(prediction.after.typical, truth.typical, static_cast<double>(truth.typical) / 30);
  EXPECT_NEAR(prediction.after.rate_hz, truth.rate_hz, truth.rate_hz / 30);
  return prediction;
}

std::string limit_of(const replay::Prediction& prediction) {
  return prediction.limit.kind == replay::NextLimit::Kind::kServer   ? prediction.limit.server->name
         : prediction.limit.kind == replay::NextLimit::Kind::kSource ? "source"
                                                                     : "in flight";
}

/// Stages "a", "b" and "c", with queues between them.
struct Chain {
  std::array<Us, 3> costs;
  Us period = 0;
  size_t depth = kFrames;
  size_t in_flight = kFrames;
  size_t workers = 1;  // of "b"
  Sketch::Scheduler scheduler = Sketch::Scheduler::kAll;
  bool polls = false;  // the source, for a frame to end

  struct Event {
    Us ts;
    const Actor* actor;
  };

  void operator()(Program& program) const {
    program.scheduler = scheduler;
    std::array<std::vector<Actor*>, 3> stages = {
        {{&program.thread("source")}, {}, {&program.thread("sink")}}};
    for (size_t i = 0; i < workers; ++i)
      stages[1].push_back(&program.thread("worker" + std::to_string(i)));
    std::array<std::vector<Event>, 3> taken;
    std::vector<Event> ended;
    for (size_t n = 0; n < kFrames; ++n) {
      Actor* last = &stages[0][0]->until(static_cast<Us>(n) * period);
      while (polls && n >= in_flight && last->now < ended[n - in_flight].ts)
        last->sleep(150).run(2);
      if (n >= in_flight) last->until(ended[n - in_flight].ts, ended[n - in_flight].actor);
      const FrameId frame = last->begin(static_cast<int64_t>(n), last->now);
      last->run(2);
      for (size_t stage = 0; stage < 3; ++stage) {
        if (stage != 0 && n >= depth)
          last->until(taken[stage][n - depth].ts, taken[stage][n - depth].actor);
        Actor* const actor = std::ranges::min(stages[stage], {}, &Actor::now);
        taken[stage].push_back({actor->until(last->now, last).now, actor});
        const std::string name(1, static_cast<char>('a' + stage));
        actor->work_for(frame, [&] { program.work(*actor, name, costs[stage]); });
        last = actor;
      }
      last->end(frame);
      ended.push_back({last->now, last});
    }
  }
};

TEST(WhatIf, APacedSourceStaysOnTheClock) {
  for (const auto scheduler :
       {Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn, Sketch::Scheduler::kNone}) {
    const Chain chain{.costs = {1000, 4000, 2000}, .period = 6000, .scheduler = scheduler};
    EXPECT_EQ(limit_of(expect_foreseen(chain, {"a", 0.1})), "source");
    EXPECT_FALSE(expect_foreseen(chain, {"b", 0.5}).has_growing_queue);
    const replay::Prediction overload = expect_foreseen(chain, {"c", 4});
    EXPECT_EQ(limit_of(overload), "c");
    EXPECT_TRUE(overload.has_growing_queue);
  }
}

TEST(WhatIf, ASourceMayOnlyBeginItsFrames) {
  const auto script = [](Program& program) {
    program.scheduler = Sketch::Scheduler::kNone;
    Actor& source = program.thread("source");
    Actor& worker = program.thread("worker");
    for (int number = 0; number < kFrames; ++number) {
      const FrameId frame = source.until(number * 33'000).begin(number, source.now);
      worker.until(source.now + 1000).work_for(frame, [&] { program.work(worker, "infer", 4000); });
      worker.end(frame);
    }
  };
  EXPECT_NEAR(expect_foreseen(script, {"infer", 0.5}).after.typical, 3e6, 1e5);
}

TEST(WhatIf, ABoundedQueueHoldsTheSourceBack) {
  const Chain chain{.costs = {2000, 3000, 5000}, .depth = 3};
  EXPECT_EQ(limit_of(expect_foreseen(chain, {"c", 0.4})), "b");
  EXPECT_EQ(limit_of(expect_foreseen(chain, {"a", 4})), "a");
  EXPECT_TRUE(expect_foreseen(chain, {"b", 0.5}).guesses.empty());
}

TEST(WhatIf, AQueueThatFilledOnlySometimesHoldsAlways) {
  const Chain chain{.costs = {2900, 3000, 1000}, .depth = 3};
  EXPECT_TRUE(expect_foreseen(chain, {"a", 0.2}).guesses.empty());
}

TEST(WhatIf, SaysThatItGuessesTheDepthOfAQueueThatNeverFilled) {
  const replay::Prediction moved =
      expect_foreseen(Chain{.costs = {2000, 5000, 3500}, .depth = 3}, {"b", 0.5});
  EXPECT_EQ(limit_of(moved), "c");
  EXPECT_EQ(moved.guesses, std::set{replay::Guess::kQueueDepth});
}

TEST(WhatIf, KeepsToTheMostFramesInFlight) {
  for (const auto scheduler :
       {Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn, Sketch::Scheduler::kNone}) {
    const Chain chain{.costs = {2000, 3000, 6000}, .in_flight = 2, .scheduler = scheduler};
    EXPECT_EQ(limit_of(expect_foreseen(chain, {"c", 0.5})), "in flight");
    EXPECT_EQ(limit_of(expect_foreseen(chain, {"b", 4})), "b");
  }
}

TEST(WhatIf, ASourceThatPollsForRoomIsHeldBackToo) {
  const Chain chain{.costs = {2000, 3000, 6000}, .in_flight = 3, .polls = true};
  expect_foreseen(chain, {"c", 0.6});
  expect_foreseen(chain, {"b", 4});
}

TEST(WhatIf, APoolIsAsFastAsAllItsWorkers) {
  const Chain chain{.costs = {1000, 9000, 2000}, .in_flight = 6, .workers = 3};
  EXPECT_EQ(limit_of(expect_foreseen(chain, {"b", 0.4})), "c");
  EXPECT_EQ(expect_foreseen(chain, {"b", 2}).limit.server->members, 3);
}

TEST(WhatIf, FramesGoToWorkersThatWereHardlyNeeded) {
  const auto pool = [](Program& program) {
    Actor& source = program.thread("source");
    const std::array workers = {&program.thread("worker0"), &program.thread("worker1")};
    for (int n = 0; n < kFrames; ++n) {
      const FrameId frame = source.until(n * 4000).begin(n, n * 4000);
      source.run(100);
      Actor& worker = *workers[n == 5 || workers[0]->now > source.now ? 1 : 0];
      worker.until(source.now, &source).work_for(frame, [&] { program.work(worker, "b", 3000); });
      worker.end(frame);
    }
  };
  expect_foreseen(pool, {"b", 2});
}

TEST(WhatIf, AForkWaitsForItsLongerBranch) {
  const auto fork = [](Program& program) {
    Actor& main = program.thread("main");
    Actor& helper = program.thread("helper");
    for (int n = 0; n < kFrames; ++n) {
      const FrameId frame = main.begin(n, main.now);
      main.work_for(frame, [&] {
        program.work(main, "split", 500);
        helper.until(main.now, &main).work_for(frame, [&] { program.work(helper, "right", 2500); });
        program.work(main, "left", 4000);
        program.work(main.until(helper.now, &helper), "merge", 1000);
      });
      main.end(frame);
    }
  };
  expect_foreseen(fork, {"left", 0.25});
  EXPECT_EQ(expect_foreseen(fork, {"right", 3}).guesses, std::set{replay::Guess::kJoin});
  const replay::Prediction in_vain = expect_foreseen(fork, {"right", 0.5});
  EXPECT_EQ(in_vain.after, in_vain.before);
}

/// Threads take turns at starting frames, and each calls `body` for its own.
Script in_turns(size_t threads, const std::function<void(Program&, Actor&, FrameId)>& body) {
  return [=](Program& program) {
    std::vector<Actor*> actors;
    actors.reserve(threads);
    for (size_t i = 0; i < threads; ++i) actors.push_back(&program.thread("t" + std::to_string(i)));
    for (int n = 0; n < kFrames; ++n) {
      Actor& actor = *std::ranges::min(actors, {}, &Actor::now);
      const FrameId frame = actor.begin(n, actor.now);
      actor.work_for(frame, [&] { body(program, actor, frame); }).end(frame);
    }
  };
}

TEST(WhatIf, ALockIsHeldByOneThreadAtATime) {
  const Actor* holder = nullptr;
  const Script workers = in_turns(3, [&](Program& program, Actor& actor, FrameId frame) {
    program.work(actor, "prepare", 4000);
    if (frame.index() != 0) actor.until(holder->now, holder);
    program.work(actor, "update", 2500);
    holder = &actor;
  });
  EXPECT_NE(limit_of(expect_foreseen(workers, {"update", 0.3})), "update");
  EXPECT_EQ(expect_foreseen(workers, {"prepare", 0.5}).limit.server->kind,
            replay::Server::Kind::kLock);
}

TEST(WhatIf, AnEngineRunsOneTaskAtATime) {
  const Script clients = in_turns(2, [](Program& program, Actor& actor, FrameId frame) {
    program.work(actor, "prepare", 3000);
    actor.in_slice("infer", [&] {
      const TaskId task = actor.submit("network", frame);
      const Us conv = program.cost("conv", 1500);
      const Us all = conv + program.cost("pool", 500);
      program.add_operator(task, "conv", program.run_task(task, actor.now, all) - all, conv);
      actor.wait_for(task);
    });
  });
  EXPECT_EQ(limit_of(expect_foreseen(clients, {"conv", 3})), "core0 of npu");
  expect_foreseen(clients, {"prepare", 0.2});
  // The slice only waits, and that is no work of its own.
  const replay::Prediction waiting = predict(clients, {}, {"infer", 0.5});
  EXPECT_EQ(waiting.after, waiting.before);
}

TEST(WhatIf, AHogTakesItsTimeWhateverItInterrupts) {
  const auto camera = [](Program& program) {
    Actor& main = program.thread("main");
    Actor& hog = program.actor("hog", main.cpu, "hog");
    for (int n = 0; n < kFrames; ++n) {
      const FrameId frame = main.until(n * 20'000).begin(n, n * 20'000);
      main.work_for(frame, [&] {
        main.in_slice("detect", [&] {
          const Us taken = program.cost("hog", 5000);
          main.run(1000);
          hog.until(main.now).run(taken);
          main.wait_for_cpu(taken, &hog).run(program.cost("detect", 6000) - 1000);
        });
      });
      main.end(frame);
    }
  };
  expect_foreseen(camera, {"hog", 0});
  expect_foreseen(camera, {"hog", 2});
}

TEST(WhatIf, ThreadsOnOneCpuDoNotRunSideBySide) {
  const auto pair = [](Program& program) {
    Actor& main = program.actor("main");
    Actor& helper = program.actor("helper");
    for (int n = 0; n < kFrames; ++n) {
      const FrameId frame = main.begin(n, main.now);
      main.work_for(frame, [&] {
        program.work(main, "split", 500);
        helper.until(main.now, &main);
        program.work(main, "left", 4000);
        helper.wait_for_cpu(main.now - helper.now, nullptr);
        program.builder.at<&Sched::cpu>(Id<Sched>(program.builder.table<Sched>().size() - 1)) = 1;
        helper.work_for(frame, [&] { program.work(helper, "right", 2000); });
        program.work(main.until(helper.now, &helper), "merge", 500);
      });
      main.end(frame);
    }
  };
  expect_foreseen(pair, {"left", 0.25});
  expect_foreseen(pair, {"right", 3});
}

TEST(WhatIf, APauseOfFixedLengthIsNoClock) {
  expect_foreseen(
      [](Program& program) {
        Actor& main = program.thread("main");
        for (int n = 0; n < kFrames; ++n) {
          const FrameId frame = main.sleep(3000).begin(n, main.now);
          main.work_for(frame, [&] { program.work(main, "detect", 3000 + n * n % 97 * 5); })
              .end(frame);
        }
      },
      {"detect", 0.3});
}

TEST(WhatIf, AStepLastsUntilItsDeviceIsDone) {
  const auto training = [](Program& program) {
    program.scheduler = Sketch::Scheduler::kNone;
    Actor& host = program.thread("host");
    for (int n = 0; n < 50; ++n) {
      host.in_slice("step", [&] {
        for (int layer = 0; layer < 4; ++layer) {
          program.work(host, "launch", 300);
          program.run_task(host.submit("gemm"), host.now, program.cost("gemm", 1000));
        }
      });
    }
  };
  expect_foreseen(training, {"gemm", 0.5});
  expect_foreseen(training, {"launch", 0.5});
}

}  // namespace
}  // namespace weft::test
