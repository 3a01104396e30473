// The function behind time on a CPU.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "analysis/explain/replay/what_if.h"
#include "functions/sampled_sketch.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Functions, OneThatTypicalFramesLackIsNamedWithItsCallers) {
  plant([&] { run("main step plan rebuild_kd_tree", 30'000); });
  EXPECT_EQ(verdict(), "compute loop rebuild_kd_tree");
  EXPECT_THAT(
      text(),
      HasSubstr(" ms in rebuild_kd_tree (app.cc:88) ← plan ← step; absent from typical frames"));
}

TEST_F(Functions, JsonHasTheFunctionAndItsCallers) {
  plant([&] { run("main plan rebuild", 30'000); });
  std::ostringstream out;
  write_json(*explanation, {}, out);
  const auto stream = nlohmann::json::parse(out.str())["streams"][0];
  const auto cause = stream["slow"][0]["causes"][0];
  EXPECT_EQ(stream["patterns"][0]["function"], "rebuild");
  EXPECT_EQ(cause["function"], "rebuild");
  ASSERT_EQ(cause["stack"].size(), 2);
  EXPECT_EQ(cause["stack"][0]["function"], "plan");
  EXPECT_EQ(cause["stack"][0]["file"], "src/app.cc");
  EXPECT_EQ(cause["stack"][0]["line"], 88);
}

TEST_F(Functions, TheCostliestIsNotBlamedForAnotherThatGrew) {
  make_frames([&](int number) {
    run("main detect", 40'000);
    run("main track", number == kPlanted ? 27'000 : 2000);
  });
  EXPECT_EQ(verdict(), "compute loop track");
  EXPECT_THAT(text(), Not(HasSubstr("absent")));
}

TEST_F(Functions, AHelperOfSeveralGivesWayToItsCaller) {
  make_frames([&](int number) {
    run("main step blur convolve", number == kPlanted ? 30'000 : 4000);
    run("main step sharpen convolve", 3000);
  });
  EXPECT_EQ(verdict(), "compute loop blur");
  EXPECT_THAT(text(), HasSubstr("mostly in convolve"));
}

TEST_F(Functions, SoDoesWhatOnlyThatHelperCalls) {
  make_frames([&](int number) {
    run("main step blur convolve convolve_row", number == kPlanted ? 30'000 : 4000);
    run("main step sharpen convolve convolve_row", 3000);
  });
  EXPECT_EQ(verdict(), "compute loop blur");
}

TEST_F(Functions, ButNotToACallerOfEverythingAsAfterATailCall) {
  make_frames([&](int number) {
    run("main plan crunch", 4000);
    if (number == kPlanted) run("main crunch", 30'000);
  });
  EXPECT_EQ(verdict(), "compute loop crunch");
}

TEST_F(Functions, AndWhereTypicalFramesAreTooShortToBeSampled) {
  make_frames([&](int number) {
    run("main step usual work", 20);
    if (number == 30) run("main step rebuild work", 25'000);
    if (number == 40) run("main step compact work", 25'000);
  });
  EXPECT_EQ(verdict(), "compute loop rebuild");
}

TEST_F(Functions, ADelayLoopGivesWayToItsOnlyCaller) {
  plant([&] { run("main step settle busyWait", 30'000); });
  EXPECT_EQ(verdict(), "compute loop settle");
}

TEST_F(Functions, ANameThatSpeaksOfTimeIsNoReasonToBlameTheCaller) {
  plant([&] { run("main step update_time libc:clock_gettime", 30'000); });
  EXPECT_EQ(verdict(), "compute loop update_time");
}

TEST_F(Functions, WithinASliceTooEachHasItsOwnPattern) {
  make_frames([&](int number) {
    loop.in_slice("step", [&] {
      run("main step detect", 5000);
      const char* calls =
          number % 20 == 5 ? "main step grow libc:malloc" : "main step parse libc:malloc";
      if (number % 10 == 5) run(calls, 25'000);
    });
  });
  EXPECT_EQ(explanation->streams().front().patterns.size(), 2);
}

TEST_F(Functions, TheStandardLibraryGivesWayToItsCaller) {
  plant([&] { run("main step rebuild std::sort std::__introsort_loop libc:memmove", 30'000); });
  EXPECT_EQ(verdict(), "compute loop rebuild");
}

TEST_F(Functions, SoDoesAClockThatIsPolled) {
  plant([&] { run("main step settle now_ns libc:clock_gettime", 30'000); });
  EXPECT_EQ(verdict(), "compute loop settle");
}

TEST_F(Functions, ASpinLockIsNamed) {
  plant([&] { run("main step update_map libc:pthread_spin_lock", 30'000); });
  EXPECT_EQ(verdict(), "compute loop pthread_spin_lock");
  EXPECT_THAT(text(), HasSubstr("in pthread_spin_lock ← update_map (app.cc:88) ← step"));
}

TEST_F(Functions, AnAllocatorIsNamedByItsEntry) {
  plant([&] {
    run("main step grow std::vector::push_back libc:malloc libc:_int_malloc libc:?", 30'000);
  });
  EXPECT_EQ(verdict(), "compute loop malloc");
}

TEST_F(Functions, StacksThatLackTheirOuterCallersStillAgree) {
  plant([&] {
    run("main step solve descend", 10'000);
    run("descend descend descend", 20'000);
  });
  EXPECT_EQ(verdict(), "compute loop descend");
}

TEST_F(Functions, NamelessCodeIsNotTakenForItsCallerInAnotherBinary) {
  plant([&] { run("main step push libplugin:? libplugin:?", 30'000); });
  EXPECT_EQ(verdict(), "compute loop -");
  EXPECT_THAT(text(), HasSubstr("in nameless code of libplugin.so ← push"));
}

TEST_F(Functions, NamelessCodeBelongsToTheEntryOfItsLibrary) {
  plant([&] { run("main step libz:deflate libz:? libz:?", 30'000); });
  EXPECT_EQ(verdict(), "compute loop deflate");
}

TEST_F(Functions, OneSampleNamesNothing) {
  period = 20'000;
  plant([&] { run("main step rebuild", 12'000); });
  EXPECT_EQ(verdict(), "compute loop -");
  EXPECT_THAT(text(), HasSubstr("too few samples"));
}

TEST_F(Functions, TimeThatNoSampleSawIsNotGivenToTheFewThatWereSeen) {
  plant([&] {
    run("", 60'000);
    run("main step tidy", 7000);
  });
  EXPECT_EQ(verdict(), "compute loop -");
}

TEST_F(Functions, WhenAllTakeLongerNoneIsNamed) {
  make_frames([&](int number) {
    for (const char* calls : {"main a", "main b", "main c", "main d"})
      run(calls, number == kPlanted ? 15'000 : 5000);
  });
  EXPECT_EQ(verdict(), "compute loop -");
  EXPECT_THAT(text(), HasSubstr("no one function"));
}

TEST_F(Functions, PageFaultsAreACauseOfTheirOwn) {
  plant([&] {
    run("main step grow libc:memset kernel:asm_exc_page_fault kernel:clear_page", 30'000);
  });
  EXPECT_EQ(verdict(), "page_fault grow grow");
  Duration sum = 0;
  for (const auto& cause : explanation->causes_of(explanation->streams()[0].slow[0]))
    sum += cause.dur;
  EXPECT_EQ(sum, 37 * kMillisecond);
}

TEST_F(Functions, WithoutKernelSamplesEveryFewThousandthFaultShowsThem) {
  plant([&] {
    for (int i = 0; i < 5; ++i) {
      sketch.builder.add(StackSample{.ts = Sketch::at(loop.now + 10),
                                     .utid = loop.thread,
                                     .callsite_id = stack("main step grow kernel:page_fault")});
      run("", 6000);
    }
  });
  EXPECT_EQ(verdict(), "page_fault grow grow");
}

TEST_F(Functions, TheUsualPageFaultsAreNoCause) {
  make_frames([&](int number) {
    run("main grab kernel:asm_exc_page_fault", 30'000);
    if (number == kPlanted) run("main rebuild", 20'000);
  });
  EXPECT_EQ(verdict(), "compute loop rebuild");
}

TEST_F(Functions, ReclaimWinsOverTheFaultInWhichItHappens) {
  plant([&] {
    loop.in_slice("decode", [&] {
      run("main grow kernel:do_mem_abort kernel:do_page_fault kernel:try_to_free_pages "
          "kernel:shrink_node",
          30'000);
    });
  });
  EXPECT_EQ(verdict(), "reclaim decode grow");
}

TEST_F(Functions, EachFunctionHasItsOwnPattern) {
  make_frames([&](int number) {
    run("main detect", 5000);
    if (number % 10 == 5) run(number % 20 == 5 ? "main save" : "main rebuild", 25'000);
  });
  const auto& patterns = explanation->streams().front().patterns;
  ASSERT_EQ(patterns.size(), 2);
  EXPECT_EQ(patterns[0].incidents.size(), 3);
}

TEST_F(Functions, WhatIfTakesAFunctionWithOrWithoutItsNamespace) {
  make_frames(
      [&](int number) {
        run("main detect", 7000);
        if (number % 10 == 5) run("main nav::rebuild std::sort", 30'000);
      },
      20'000);
  for (const char* name : {"nav::rebuild", "rebuild"}) {
    const explain::replay::Change change{name, 0};
    const auto prediction =
        explain::replay::find_what_if(*explanation, {&change, 1}).predictions.at(0);
    EXPECT_EQ(prediction.before.missed, 6);
    EXPECT_EQ(prediction.after.missed, 0);
    EXPECT_EQ(prediction.after.typical, 7 * kMillisecond);
  }
  EXPECT_EQ(explain::replay::find_advice(*explanation)->best.at(0).change.name, "nav::rebuild");
}

TEST_F(Functions, ADeadlineThatNoFrameMeetsShowsWhereTheTimeGoes) {
  make_frames(
      [&](int) {
        run("main detect libm:sin", 3 * period);
        run("main track", period);
      },
      10'000);
  EXPECT_THAT(text(), HasSubstr("typical frames spend 75% in detect, 25% in track."));
}

RC_GTEST_PROP(FunctionLaws, ADelayOf20msIsNamedWhereverTheSamplesFall, ()) {
  SampledLoop loop;
  loop.phase = *rc::gen::inRange<Us>(0, loop.period);
  const auto usual = *rc::gen::container<std::vector<Us>>(4, rc::gen::inRange<Us>(10, 9000));
  const auto slow = *rc::gen::inRange<size_t>(0, usual.size());
  const Us delay = *rc::gen::inRange<Us>(20'000, 50'000);
  loop.make_frames([&](int number) {
    for (size_t i = 0; i < usual.size(); ++i) {
      const bool is_slow = number == SampledLoop::kPlanted && i == slow;
      loop.run("main step f" + std::to_string(i), usual[i] + (is_slow ? delay : 0));
    }
  });
  RC_ASSERT(loop.verdict() == "compute loop f" + std::to_string(slow));
}

}  // namespace
}  // namespace weft::test
