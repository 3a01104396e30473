// What is measured, and how the two traces' pieces are matched.
#include <gtest/gtest.h>

#include "analysis/diff/report.h"
#include "diff/simulation.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using namespace diff;

Simulation exact() { return {.wander = 0, .jitter = 0}; }

TEST(Pieces, TheOperatorIsNamedAndNotTheSelfTimeOfItsParents) {
  for (const Place place : {Place::kThread, Place::kTaskOperators}) {
    Simulation before = exact();
    before.place = place;
    Simulation after = before;
    after.operators[0].microseconds = 1200;
    const Diff diff = gate(before, after);
    EXPECT_EQ(diff.comparisons.front().name, "conv");
    EXPECT_NEAR(diff.comparisons.front().change_ns->value, 300 * us, 1);
    EXPECT_EQ(find(diff, Measure::kSelf, "infer").change_ns->value, 0);
    EXPECT_NEAR(find(diff, Measure::kSliceTotal, "infer").change_ns->value, 300 * us, 1);
    if (place == Place::kThread) continue;
    EXPECT_EQ(find(diff, Measure::kExecution, "network").change_ns->value, 0);
    EXPECT_NEAR(find(diff, Measure::kTaskTotal, "network").change_ns->value, 300 * us, 1);
  }
}

TEST(Pieces, AKernelThatQueuesLongerIsNotBlamed) {
  Simulation before = exact();
  before.place = Place::kKernels;
  Simulation after = before;
  after.operators[0].microseconds = 1200;
  const Diff diff = gate(before, after);
  const Comparison& queue = find(diff, Measure::kQueue, "pool");
  EXPECT_EQ(queue.change_ns->value, 300 * us);
  EXPECT_EQ(queue.verdict, Verdict::kSlower);
  EXPECT_FALSE(queue.regression);
  EXPECT_EQ(find(diff, Measure::kExecution, "pool").verdict, Verdict::kSame);
}

TEST(Pieces, ARenameOrASplitIsListedAndPasses) {
  Simulation after = exact();
  after.operators = {{"conv", 450}, {"conv", 450}, {"max_pool", 400}, {"dense", 300}, {"relu", 60}};
  const Diff diff = gate(exact(), after);
  EXPECT_EQ(diff.gate, Gate::kPassed);
  EXPECT_EQ(find(diff, Measure::kSelf, "pool").verdict, Verdict::kVanished);
  EXPECT_EQ(find(diff, Measure::kSelf, "max_pool").verdict, Verdict::kAppeared);
  EXPECT_TRUE(find(diff, Measure::kSelf, "conv").count_changed);
  EXPECT_FALSE(find(diff, Measure::kSelf, "dense").count_changed);
  EXPECT_TRUE(contains(as_text(diff), "1 a frame, 900 us  2 a frame, 900 us  conv"));
}

TEST(Pieces, ANewOperatorThatLengthensFramesFails) {
  Simulation after;
  after.operators.push_back({"copy", 300});
  EXPECT_TRUE(find(gate({}, after), Measure::kFrame, "camera").regression);
}

TEST(Pieces, LayersOfOneNameCountTogetherWithOrWithoutFrames) {
  for (const int marks : {0, 1, 2}) {
    const Simulation before{
        .operators = {{"conv", 50}, {"conv", 900}, {"conv", 100}, {"pool", 400}, {"relu", 300}},
        .marks_frames = marks > 0,
        .has_frame_scopes = marks > 1};
    Simulation after = before;
    after.operators[1].microseconds += 105;
    after.frames = 200;
    const Diff diff = gate(before, after);
    const Comparison& conv = find(diff, Measure::kSelf, "conv");
    EXPECT_TRUE(conv.regression) << marks;
    EXPECT_NEAR(conv.own->value, 0.1, 0.01);
    EXPECT_EQ(conv.stream.has_value(), marks > 0);
    EXPECT_FALSE(conv.count_changed);
  }
}

TEST(Pieces, WhatALossTouchesIsLeftOut) {
  const auto losing = [](Duration dur) {
    Simulation plan = exact();
    plan.wait = [](int frame) { return frame < 200 ? 1000 * us : 0; };
    plan.amend = [dur](TraceBuilder& builder) {
      builder.add(Loss{{}, Timestamp(kSecond), dur, 9, LossReason::kBufferFull});
    };
    return gate(exact(), plan);
  };
  const Diff some = losing(540 * kMillisecond);
  EXPECT_EQ(some.gate, Gate::kPassed);
  EXPECT_TRUE(contains(some.warnings.at(0), "NEW lost events in 1 place"));
  EXPECT_EQ(losing(kSecond).gate, Gate::kNothingCompared);
}

TEST(Pieces, SixteenFramesAreTheFewest) {
  EXPECT_EQ(gate(exact(), {.frames = 16, .wander = 0, .jitter = 0}).gate, Gate::kPassed);
  const Diff diff = gate({}, {.frames = 15});
  EXPECT_EQ(diff.gate, Gate::kNothingCompared);
  EXPECT_EQ(find(diff, Measure::kSelf, "conv").verdict, Verdict::kTooFew);
  EXPECT_EQ(compare(Trace(), Trace()).gate, Gate::kNothingCompared);
}

TEST(Pieces, WaitsNeedTheSchedulerInBothTraces) {
  const Diff diff = gate({}, {.wait = [](int) { return 20 * us; }, .wait_state = "R"});
  EXPECT_THROW(find(diff, Measure::kRunnable, "infer"), std::out_of_range);
  EXPECT_TRUE(contains(diff.warnings.at(0), "only NEW has scheduler events"));
}

}  // namespace
}  // namespace weft::test
