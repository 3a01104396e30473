// Python programs: their functions, their interpreter's lock, and their coroutines.
#include "analysis/explain/replay/what_if.h"
#include "functions/sampled_sketch.h"
#include "trace/await_facts.h"
#include "trace/lock_facts.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A Python call is "function@file".
const std::string kMain = "python3:Py_RunMain <module>@/srv/service.py handle@/srv/service.py ";
const std::string kThread = "python3:? Thread.run@/usr/lib/python3.11/threading.py ";
const std::string kSite = "@/venv/lib/python3.11/site-packages/";
const std::string kLoop =
    "python3:Py_RunMain <module>@/srv/service.py _run_once@/usr/lib/python3.11/asyncio/events.py ";

class Python : public Functions {
 protected:
  Python() {
    sketch.builder.add(Metadata{.name = sketch.text("python"),
                                .value = sketch.text("3.11.2"),
                                .upid = sketch.builder[loop.thread].upid});
  }

  void in_slice(Actor& actor, std::string_view category, std::string_view name,
                const std::function<void()>& body) {
    const SliceId id(sketch.builder.table<Slice>().size());
    actor.in_slice(name, body);
    sketch.builder.at<&Slice::category>(id) = sketch.text(category);
  }

  void release(const Actor& holder) {
    sketch.builder.add(Instant{Sketch::at(holder.now), sketch.text("GIL"),
                               sketch.text(lock_facts::kReleaseCategory),
                               sketch.builder.track_of(holder.thread)});
  }

  /// Until the holder, which gives the lock up now, has come as far.
  void wait_for(Actor& waiter, const Actor& holder) {
    release(holder);
    in_slice(waiter, lock_facts::kWaitCategory, "GIL",
             [&] { waiter.until(holder.now, &holder).run(1); });
  }

  /// Each frame runs 4 ms in parse, and the planted one goes on with `plant`.
  void serve(const std::function<void()>& plant, const std::string& callers = kMain) {
    make_frames([&](int number) {
      run(callers + "parse@/srv/service.py", 4000);
      if (number == kPlanted) plant();
    });
  }

  /// Each frame is a coroutine with two stretches, and `await` is what its thread does between.
  void serve_with_coroutines(const std::function<void(int)>& await) {
    for (int number = 0; number < 60; ++number) {
      const FrameId frame =
          loop.until(100'000 * (number + 1)).begin(number, loop.now, 0, "respond");
      loop.work_for(frame, "respond", 1000);
      await(number);
      loop.work_for(frame, "respond", 1000).end(frame);
    }
    finish();
  }

  void idle(Us dur) { blocked(loop, kLoop + "libc:epoll_wait", loop.now + dur).sleep(dur).run(50); }

  Actor& start_server() {
    Actor& server = sketch.actor("psql", 2, "psql");
    sketch.builder.at<&Thread::kernel_only>(server.thread) = true;
    return server;
  }

  /// The server takes a request, and answers after a sleep. Returns when.
  Us answer(Actor& server, Us dur) {
    server.until(loop.now - 20, &loop).run(30);
    return blocked(server, "main pause libc:pselect", server.now + dur).sleep(dur).run(10).now;
  }

  Actor& reporter = sketch.actor("reporter", 1);
};

class PythonAsAnyUser : public Python, public testing::WithParamInterface<Sketch::Scheduler> {
 protected:
  PythonAsAnyUser() { sketch.scheduler = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Scheduler, PythonAsAnyUser,
                         testing::Values(Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn));

TEST_P(PythonAsAnyUser, AConvoyOfShortWaitsLeadsToTheHoldersFunction) {
  serve([&] {
    reporter.until(loop.now);
    for (int turn = 0; turn < 8; ++turn) {
      run(reporter, kThread + "upload_statistics@/srv/service.py python3:PyNumber_Add", 5000);
      wait_for(loop, reporter);
      wait_for(reporter, loop.run(100));
    }
  });
  EXPECT_THAT(text(), HasSubstr("Frame 30 took 44.8 ms (+40.8 ms): it waited for the GIL, held by "
                                "reporter in upload_statistics (service.py:11)."));
  std::ostringstream json;
  write_json(*explanation, {}, json);
  EXPECT_THAT(json.str(), HasSubstr(R"("lock":"GIL","chain")"));
}

TEST_P(PythonAsAnyUser, EachPartOfAWaitGoesToTheHolderThen) {
  Actor& cleaner = sketch.actor("cleaner", 2);
  serve([&] {
    reporter.until(loop.now);
    cleaner.until(loop.now);
    in_slice(reporter, "python", "gc", [&] { run(reporter, kThread + "log@/srv/log.py", 30'000); });
    wait_for(cleaner, reporter);
    run(cleaner, kThread + "clean@/srv/service.py", 12'000);
    wait_for(loop, cleaner);
  });
  EXPECT_EQ(verdict(), "compute gc -");
  EXPECT_THAT(text(), HasSubstr("it waited for the GIL, held by reporter in gc."));
  EXPECT_THAT(text(), HasSubstr("+12.0 ms  29%  cleaner computed in clean (service.py:11), holding "
                                "the GIL, which loop waited for"));
}

TEST_P(PythonAsAnyUser, OneShortWaitIsNamedByTheSamplesAroundIt) {
  const std::string upload = kThread + "upload_statistics@/srv/service.py";
  serve([&] {
    run(reporter.until(loop.now - 10'000), upload, 15'000);
    wait_for(loop, reporter);
    wait_for(reporter, loop.run(100));
    run(reporter, upload, 15'000);
  });
  EXPECT_EQ(verdict(), "compute reporter upload_statistics");
}

TEST_F(Python, AHogThatPreemptsTheHolderIsTheCause) {
  const Actor& hog = sketch.actor("logrotate", 1, "logrotate");
  serve(
      [&] { wait_for(loop, reporter.until(loop.now).run(500).wait_for_cpu(30'000, &hog).run(9)); });
  EXPECT_THAT(text(),
              HasSubstr("it waited for the GIL, held by reporter while logrotate held CPU 1."));
}

TEST_P(PythonAsAnyUser, TheReplayShortensTheWaitWithTheHoldersWork) {
  make_frames([&](int) {
    run(reporter.until(loop.run(4000).now), kThread + "Reporter.upload@/srv/service.py", 20'000);
    wait_for(loop, reporter);
  });
  const explain::replay::Change change{"upload", 0.5};
  const auto prediction = explain::replay::find_what_if(*explanation, {&change, 1}).predictions[0];
  EXPECT_NEAR(prediction.after.typical, 14 * kMillisecond, 100 * kMicrosecond);
}

TEST_P(PythonAsAnyUser, SoItDoesWhereFramesRunFreeAndMeetTheHolderByChance) {
  for (int number = 0; number < 60; ++number) {
    const FrameId frame = loop.begin(number, loop.now, 10'000);
    loop.work_for(frame, [&] {
      loop.run(4000);
      if (number % 20 != 10) return;
      run(reporter.until(loop.now), kThread + "upload@/srv/service.py", 20'000);
      wait_for(loop, reporter);
    });
    loop.end(frame);
  }
  finish();
  const explain::replay::Change change{"upload", 0.25};
  const auto prediction = explain::replay::find_what_if(*explanation, {&change, 1}).predictions[0];
  EXPECT_EQ(prediction.before.missed, 3);
  EXPECT_EQ(prediction.after.missed, 0);
  EXPECT_NEAR(prediction.after.p99, 9 * kMillisecond, 100 * kMicrosecond);
}

TEST_F(Python, WithoutRootAHogThatDelaysAWakeUpIsNotTakenForSleep) {
  sketch.scheduler = Sketch::Scheduler::kOwn;
  Actor& hog = sketch.actor("logrotate", 0, "logrotate");
  make_frames([&](int number) {
    loop.run(2000);
    if (number == kPlanted) hog.until(loop.now + 500).run(30'000).sleep(1000);
    loop.sleep(number == kPlanted ? 30'500 : 1000).run(2000);
  });
  EXPECT_EQ(verdict(), "preempted logrotate -");
}

TEST_P(PythonAsAnyUser, AJobCountsFromWhenItWasGivenUntilItsResultCame) {
  Actor& worker = sketch.actor("worker", 2);
  for (int number = 0; number < 60; ++number) {
    const FrameId frame = loop.until(100'000 * (number + 1)).begin(number, loop.now);
    loop.work_for(frame, [&] {
      loop.run("parse", number == 20 ? 31'000 : 1000);
      worker.until(loop.now + 50, &loop).work_for(frame, [&] {
        worker.run("resize", number == 40 ? 22'000 : 2000);
        wait_for(loop.until(worker.now, &worker).run(10), worker.run(150));
        wait_for(worker, loop.run(500));
      });
      loop.run(500);
    });
    loop.end(frame);
  }
  finish();
  EXPECT_EQ(verdicts(trace), "20: compute parse +30000\n40: compute resize +20000\n");
}

TEST_F(Python, InAProcessThatWasAttachedToStacksShowTheLock) {
  serve([&] {
    run(reporter.until(loop.now), kThread + "upload_statistics@/srv/service.py", 30'000);
    for (const Us spell : {5000, 19'000, 6000}) {
      const Us end = std::min(loop.now + spell, reporter.now);
      blocked(loop, kMain + "python3:? libc:pthread_cond_timedwait", end)
          .until(end, end == reporter.now ? &reporter : nullptr)
          .run(10);
    }
  });
  EXPECT_THAT(text(), HasSubstr("probably it waited for the GIL, held by reporter in upload_stat"));
}

TEST_F(Python, ALibraryIsOnlyMentioned) {
  serve([&] {
    run(kMain + "report@/srv/stats.py report.<locals>.<listcomp>@/srv/stats.py mean" + kSite +
            "numpy/core.py python3:PyObject_Call _multiarray:add",
        40'000);
  });
  EXPECT_THAT(text(), HasSubstr("loop computed in report (stats.py:11)."));
  EXPECT_THAT(text(), HasSubstr("← handle ← <module>, mostly in mean of numpy;"));
}

TEST_F(Python, FunctionsOfOneNameDifferByTheirFiles) {
  serve([&] { run(kMain + "parse@/srv/legacy.py", 40'000); });
  EXPECT_THAT(text(),
              HasSubstr("in parse (legacy.py:11) ← handle ← <module>; absent from typical"));
}

TEST_F(Python, ADunderMethodIsTheUsersOwn) {
  serve([&] { run(kMain + "__init__@/srv/model.py __init__@<string>", 40'000); });
  EXPECT_THAT(text(), HasSubstr("loop computed in __init__ (model.py:11)."));
}

TEST_F(Python, AServiceInSitePackagesHasNamesToo) {
  const std::string callers =
      "python3:Py_RunMain <module>@/venv/bin/serve main" + kSite + "shop/cli.py ";
  make_frames([&](int number) {
    run(callers + "parse" + kSite + "shop/api.py", 4000);
    if (number == kPlanted)
      run(callers + "price" + kSite + "shop/api.py mean" + kSite + "numpy/core.py", 40'000);
  });
  EXPECT_EQ(verdict(), "compute loop price");
}

TEST_F(Python, ASleepIsNamedForThePythonFunctionThatCalledIt) {
  serve([&] {
    blocked(loop, kMain + "back_off@/srv/service.py python3:? libc:clock_nanosleep",
            loop.now + 30'000)
        .sleep(30'000);
  });
  EXPECT_THAT(text(), HasSubstr("loop slept in back_off (service.py:11)."));
}

TEST_F(Python, AWaitForAnotherProcessIsNamedForTheCallThatGrewAndNotTheLongest) {
  Actor& server = start_server();
  const auto ask = [&](const std::string& function, Us dur) {
    const Us end = answer(server, dur);
    blocked(loop, kMain + function + "@/srv/service.py libc:recv", end)
        .until(end, &server)
        .run(200);
  };
  make_frames([&](int number) {
    loop.run(1000);
    ask("load_user", 8000);
    for (int page = 0; number == kPlanted && page < 10; ++page) ask("read_page", 3000);
  });
  EXPECT_EQ(verdict(), "sleep psql read_page");
  EXPECT_THAT(text(), HasSubstr(": loop waited in read_page (service.py:11) while psql was blocked "
                                "in pselect."));
  EXPECT_THAT(text(), HasSubstr("which loop waited for in read_page (service.py:11)\n"));
}

TEST_F(Python, WhatTheOtherProcessComputedIsStillSaid) {
  Actor& server = start_server();
  serve([&] {
    run(server.until(loop.now, &loop), "main sort_rows", 30'000);
    blocked(loop, kMain + "query@/srv/service.py libc:recv", server.now)
        .until(server.now, &server)
        .run(100);
  });
  EXPECT_THAT(text(),
              HasSubstr("loop waited in query (service.py:11) while psql computed in sort_rows."));
}

TEST_F(Python, AThreadThatKeepsTryingTheLockIsInTheChainOnce) {
  serve([&] {
    reporter.until(loop.now);
    in_slice(loop, lock_facts::kWaitCategory, "GIL", [&] {
      for (int attempt = 0; attempt < 15; ++attempt) {
        run(reporter, kThread + "upload_statistics@/srv/service.py", attempt == 0 ? 30'000 : 1000);
        loop.until(reporter.now - 5).run(10);
        reporter.until(loop.now, &loop);
      }
      release(reporter.run(500));
      loop.until(reporter.now, &reporter).run(1);
    });
  });
  EXPECT_EQ(verdict(), "compute reporter upload_statistics");
  EXPECT_EQ(chain_of(explanation->streams()[0].slow[0].cause.activity).size(), 1);
}

/// A long sleep that has no stack, after one that has.
class UnseenSleep : public Python {
 protected:
  void sleep_in(const std::string& function, Us dur) {
    blocked(loop, kMain + function + "@/srv/service.py libc:clock_nanosleep", loop.now + dur)
        .sleep(dur)
        .run(200);
  }
};

TEST_F(UnseenSleep, IsProbablyWhereItsTwinWas) {
  serve([&] {
    sleep_in("back_off", 12'000);
    loop.sleep(30'000).run(200);
  });
  EXPECT_THAT(text(), HasSubstr("probably loop slept in back_off (service.py:11)."));
}

TEST_F(UnseenSleep, UnlessTheThreadWorkedInBetween) {
  serve([&] {
    sleep_in("back_off", 12'000);
    loop.run(5000).sleep(30'000).run(200);
  });
  EXPECT_EQ(verdict(), "sleep loop -");
}

TEST_F(UnseenSleep, OrTheNextDisagrees) {
  serve([&] {
    sleep_in("back_off", 14'000);
    loop.sleep(40'000).run(200);
    sleep_in("throttle", 14'000);
  });
  EXPECT_THAT(verdict(), testing::AnyOf("sleep loop -", "sleep loop handle"));
}

TEST_F(Python, TheCallerOfAProbedFunctionIsNotNamedForIt) {
  const std::string call = "python3:? serve@/srv/service.py ";
  make_frames([&](int number) {
    const std::string caller = number == kPlanted ? "retry@/srv/service.py " : "";
    loop.in_slice("solve", [&] {
      run(call + caller + "solve@/srv/service.py", number == kPlanted ? 40'000 : 4000);
    });
  });
  EXPECT_EQ(verdict(), "compute solve solve");
}

TEST_F(Python, ALayerThatTwoSamplesShareByChanceIsNotNamed) {
  const std::string layer = kMain + "authorize@/srv/service.py ";
  make_frames([&](int number) {
    if (number != kPlanted) return run(layer + "parse@/srv/service.py", 1000);
    run(layer + "recall@/srv/service.py", period);
    run("", period);
    run(layer + "charge@/srv/service.py", period);
  });
  EXPECT_THAT(text(), HasSubstr("too few samples (2) to name a function"));
}

TEST_F(Python, NestedImportsAreTheOutermostNewOne) {
  loop.until(1000);
  in_slice(loop, "python", "import service", [&] {
    add_frames([&](int number) {
      loop.run(4000);
      if (number != kPlanted) return;
      in_slice(loop, "python", "import pandas", [&] {
        for (int part = 0; part < 200; ++part)
          in_slice(loop, "python", "import part" + std::to_string(part), [&] { loop.run(200); });
      });
    });
  });
  finish();
  EXPECT_EQ(verdicts(trace), "30: compute import pandas +40000\n");
}

TEST_P(PythonAsAnyUser, CollectionsAndLockWaitsMakeNoLoop) {
  for (int period = 1; period <= 100; ++period) {
    loop.until(10'000 * period).run(1000);
    in_slice(loop, "python", "gc", [&] { loop.run(period == 50 ? 7000 : 2000); });
    wait_for(loop, reporter.until(loop.now).run(period == 70 ? 5000 : 20));
    loop.run(500);
  }
  finish();
  EXPECT_EQ(explanation->index().units.source, explain::UnitSource::kWakeUps);
  EXPECT_THAT(text(), HasSubstr("(+5.00 ms): loop computed in gc."));
  EXPECT_THAT(text(), HasSubstr("(+4.98 ms): it waited for the GIL, held by reporter."));
}

TEST_F(Python, WithNothingToExplainTheAdviceIsForPython) {
  sketch.scheduler = Sketch::Scheduler::kNone;
  for (int i = 0; i < 20; ++i) in_slice(loop, "python", "gc", [&] { loop.run(1000); });
  finish();
  EXPECT_THAT(text(), HasSubstr("weft record --per FUNCTION"));
  EXPECT_THAT(text(), Not(HasSubstr("weft_frame_begin")));
}

TEST_P(PythonAsAnyUser, ACoroutineWaitsForWhateverBlocksItsLoop) {
  serve_with_coroutines([&](int number) {
    idle(number == kPlanted ? 1000 : 3000);
    if (number == kPlanted) run(kLoop + "rotate_logs@/srv/service.py", 40'000);
    if (number != kPlanted + 10) return;
    blocked(loop, kLoop + "back_off@/srv/service.py libc:clock_nanosleep", loop.now + 30'000)
        .sleep(30'000);
  });
  EXPECT_THAT(text(), HasSubstr("it waited for the event loop while loop computed in rotate_logs"));
  EXPECT_THAT(text(), HasSubstr("it waited for the event loop while loop slept in back_off"));
}

TEST_P(PythonAsAnyUser, WhatTheLoopDidBeforeItsLastSleepHeldUpNothing) {
  serve_with_coroutines([&](int number) {
    for (int round = 0; round < (number == kPlanted ? 5 : 0); ++round) {
      run(kLoop + "rotate_logs@/srv/service.py", 6000);
      idle(2000);
    }
    idle(3000);
  });
  EXPECT_EQ(verdict(), "sleep respond -");
  EXPECT_THAT(text(), HasSubstr("respond awaited a timer, I/O or another task."));
}

TEST_P(PythonAsAnyUser, OfALoopThatNeitherSleepsNorStatesPollsOnlyOneLongCallIsNamed) {
  const std::string crunch = kLoop + "crunch@/srv/service.py";
  loop.until(1000);
  for (int number = 0; number < 60; ++number) {
    run(crunch, 50'000);
    const FrameId frame = loop.begin(number, loop.now, 0, "respond");
    loop.work_for(frame, "respond", 1000);
    run(crunch, number == 20 ? 43'000 : 3000);
    if (number == 40) loop.run("rotate_logs", 30'000);
    loop.work_for(frame, "respond", 1000).end(frame);
  }
  finish();
  EXPECT_EQ(verdicts(trace), "20: unknown missing data +40000\n40: compute rotate_logs +30000\n");
}

/// Frames whose coroutines state where they were suspended.
class Awaits : public PythonAsAnyUser {
 protected:
  static constexpr const char* kRespond = "respond (/srv/service.py:9)";

  static std::string sleep_in(const std::string& function, const std::string& callers = "") {
    return "sleep (/usr/lib/python3.11/asyncio/tasks.py:639) ← " + function +
           " (/srv/service.py:40)" + (callers.empty() ? "" : " ← " + callers);
  }

  /// `rest` gets the number of each frame, and the end of its first stretch.
  void serve_requests(const std::function<void(int, Us)>& rest) {
    for (int number = 0; number < 60; ++number) {
      frame_ = loop.until(100'000 * (number + 1)).begin(number, loop.now, 0, "respond");
      rest(number, start_task());
      loop.end(frame_);
    }
    finish();
  }

  /// Each of these is a stretch, and returns its end.
  Us start_task() {
    return loop.run(10).work_for(frame_, [&] { loop.run(100); }).now;
  }
  Us resume(const std::string& calls, Us since, Us waited = 0) {
    if (since + waited > loop.now) idle(since + waited - loop.now);
    return loop.run(10)
        .work_for(frame_,
                  [&] {
                    const ArgSetId arguments = sketch.builder.begin_args();
                    sketch.builder.add_arg(sketch.text(await_facts::kWaitedKey),
                                           int64_t{(loop.run(1).now - since) * kMicrosecond});
                    if (const Us ended = std::exchange(awaited_task_end_, 0)) {
                      sketch.builder.add_arg(sketch.text(await_facts::kTaskEndedKey),
                                             int64_t{(loop.now - ended) * kMicrosecond});
                    }
                    sketch.builder.add(Instant{Sketch::at(loop.now), sketch.text(calls),
                                               sketch.text(await_facts::kCategory),
                                               sketch.builder.track_of(loop.thread), arguments});
                    loop.run(100);
                  })
        .now;
  }

  /// For a coroutine that goes on because a task has ended.
  void resume_after_task(const std::string& calls, Us since, Us task_end) {
    awaited_task_end_ = task_end;
    resume(calls, since);
  }

  /// Rounds in which the loop polls, and has a millisecond of other work.
  void go_round(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      sketch.builder.add(Instant{Sketch::at(loop.run(1).now), sketch.text("poll"),
                                 sketch.text(await_facts::kPollCategory),
                                 sketch.builder.track_of(loop.thread)});
      run(kLoop + "crunch@/srv/service.py", 1000);
    }
  }

 private:
  FrameId frame_;
  Us awaited_task_end_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Scheduler, Awaits,
                         testing::Values(Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn));

TEST_P(Awaits, TheOneThatGrewIsNamedAndNotTheLongest) {
  serve_requests([&](int number, Us since) {
    since = resume(sleep_in("load_user", kRespond), since, 30'000);
    resume(sleep_in("fetch_features", kRespond), since, number == kPlanted ? 27'000 : 2000);
  });
  EXPECT_EQ(verdict(), "sleep respond fetch_features");
  EXPECT_THAT(text(), HasSubstr(": it awaited for longer in fetch_features (service.py:40)."));
  EXPECT_THAT(text(), HasSubstr("+25.0 ms in fetch_features (service.py:40) ← respond, mostly in "
                                "sleep of asyncio; about 2.00 ms in typical frames"));
}

TEST_P(Awaits, OfSeveralTasksTheLastToEndIsNamed) {
  serve_requests([&](int number, Us since) {
    const Us first = start_task();
    const Us second = start_task();
    const Us third = start_task();
    resume(sleep_in("load_user"), first, number == kPlanted ? 40'000 : 2000);
    const Us end = resume(sleep_in("load_items"), second, number == kPlanted ? 45'000 : 4000);
    resume(sleep_in("write_log"), third);
    resume_after_task(kRespond, since, end);
  });
  EXPECT_EQ(verdict(), "sleep respond load_items");
}

TEST_P(Awaits, ATaskThatHappensToEndJustThenIsNotNamed) {
  serve_requests([&](int number, Us since) {
    resume(sleep_in("write_log"), start_task(), number == kPlanted ? 40'000 : 2000);
    resume("query (/srv/service.py:20) ← " + std::string(kRespond), since);
  });
  EXPECT_EQ(verdict(), "sleep respond query");
}

TEST_P(Awaits, ALibrarysTaskCountsForTheFunctionThatWaitsForIt) {
  serve_requests([&](int number, Us since) {
    const Us end = resume("get (/venv/lib/python3.11/site-packages/http/client.py:7)", start_task(),
                          number == kPlanted ? 40'000 : 2000);
    resume_after_task("query (/srv/service.py:20) ← " + std::string(kRespond), since, end);
  });
  EXPECT_EQ(verdict(), "sleep respond query");
}

TEST_P(Awaits, ABusyLoopIsBlamedOnlyForItsLastRounds) {
  serve_requests([&](int number, Us since) {
    go_round(number == kPlanted ? 45 : 5);
    resume("query (/srv/service.py:20) ← " + std::string(kRespond), since);
  });
  EXPECT_THAT(text(), HasSubstr("(+40.0 ms): it awaited for longer in query (service.py:20)."));
  EXPECT_THAT(text(), Not(HasSubstr("event loop")));
}

TEST_P(Awaits, NorForTheRoundsBeforeEachStretchOfATaskBeside) {
  serve_requests([&](int number, Us since) {
    Us beat = start_task();
    for (int left = number == kPlanted ? 15 : 2; left > 0; --left) {
      go_round(3);
      beat = resume(sleep_in("heartbeat"), beat);
    }
    resume(sleep_in("load_user", kRespond), since);
  });
  EXPECT_EQ(verdict(), "sleep respond load_user");
}

TEST_P(Awaits, ACallbackThatBlocksABusyLoopIsNamed) {
  serve_requests([&](int number, Us since) {
    go_round(3);
    if (number == kPlanted) run(kLoop + "rotate_logs@/srv/service.py", 40'000);
    go_round(2);
    resume(sleep_in("load_user", kRespond), since);
  });
  EXPECT_EQ(verdict(), "compute loop rotate_logs");
}

TEST_P(Awaits, ButNotIfTheTimerWasDueOnlyLater) {
  serve_requests([&](int number, Us since) {
    go_round(1);
    if (number == kPlanted) run(kLoop + "rotate_logs@/srv/service.py", 40'000);
    go_round(number == kPlanted ? 15 : 4);
    resume(sleep_in("load_user", kRespond), since);
  });
  EXPECT_EQ(verdict(), "sleep respond load_user");
}

TEST_P(Awaits, ManyShortQuestionsToAServerAreNamedForTheAwait) {
  Actor& server = start_server();
  serve_requests([&](int number, Us since) {
    for (int page = 0; page < (number == kPlanted ? 30 : 1); ++page) {
      // Sleeps that time out, and a short one that the client ends, look like a wait for a lock.
      server.until(loop.now - 20, &loop).run(30);
      server.sleep(500).run(5).sleep(500).run(5);
      blocked(loop, kLoop + "libc:epoll_wait", server.now).until(server.now, &server).run(50);
      since = resume("read_page (/srv/service.py:20) ← " + std::string(kRespond), since);
    }
  });
  // Only root sees who woke the loop.
  EXPECT_THAT(text(), HasSubstr(GetParam() == Sketch::Scheduler::kAll
                                    ? "it waited in read_page (service.py:20) while psql slept."
                                    : "it awaited for longer in read_page (service.py:20)."));
}

TEST_P(Awaits, ANameThatListsNoCallsNamesNothing) {
  serve_requests([&](int number, Us since) {
    resume("fetch (:) ← (", since, number == kPlanted ? 40'000 : 2000);
  });
  EXPECT_EQ(verdict(), "sleep respond -");
}

}  // namespace
}  // namespace weft::test
