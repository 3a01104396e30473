// What fails the gate, and what must not.
#include <gtest/gtest.h>

#include "analysis/diff/report.h"
#include "diff/simulation.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using namespace diff;

Simulation slowed(Simulation plan, double factor) {
  for (Operator& step : plan.operators) step.microseconds *= factor;
  return plan;
}

Simulation spinning() { return {.wander = 0, .jitter = 0.0001}; }

class GateInEachPlace : public testing::TestWithParam<Place> {};

TEST_P(GateInEachPlace, FindsTenPercentAndPassesTheSameBuildOnAnyMachine) {
  const Measure measure = GetParam() == Place::kKernels ? Measure::kExecution : Measure::kSelf;
  int found = 0;
  int covered = 0;
  int passed = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const Simulation before{.place = GetParam(), .seed = seed};
    Simulation after = before;
    after.slowness = 0.95 + 0.009 * seed;
    passed += gate(before, after).gate != Gate::kRegression;

    Operator& planted = after.operators[seed % 4];
    planted.microseconds *= 1.1;
    const Diff diff = gate(before, after);
    const Comparison& first = diff.comparisons.front();
    found += first.regression && first.name == planted.name;
    const Estimate own = *find(diff, measure, planted.name).own;
    covered += own.low < 0.1 && 0.1 < own.high;
  }
  EXPECT_GE(found, 38);
  EXPECT_GE(covered, 38);
  EXPECT_GE(passed, 38);
}

INSTANTIATE_TEST_SUITE_P(, GateInEachPlace,
                         testing::Values(Place::kThread, Place::kTaskOperators, Place::kKernels));

TEST(Gate, ManyOperatorsRaiseNoAlarmByChance) {
  Simulation plan{.operators = {}, .frames = 100, .jitter = 0.1};
  for (int index = 0; index < 200; ++index) plan.operators.push_back({std::to_string(index), 100});
  for (plan.seed = 0; plan.seed < 5; ++plan.seed)
    EXPECT_NE(gate(plan, plan).gate, Gate::kRegression);
}

TEST(Gate, OperatorsThatAllScatterBetweenRunsRaiseNoAlarm) {
  Simulation before{.operators = {}, .frames = 100};
  for (int index = 0; index < 30; ++index) before.operators.push_back({std::to_string(index), 200});
  Simulation after = before;
  for (int index = 0; index < 30; ++index)
    after.operators[index].microseconds *= 0.92 + 0.0055 * index;
  EXPECT_NE(gate(before, after).gate, Gate::kRegression);
  after.operators[15].microseconds *= 1.4;
  EXPECT_TRUE(find(gate(before, after), Measure::kSelf, "15").regression);
}

TEST(Gate, ANeighbourThatSlowsOnlySomeOperatorsHidesNoneOfTheOthers) {
  const Simulation before{
      .operators = {{"gemm", 900}, {"conv", 500}, {"sort", 300, 0.1}, {"hash", 200, 0.1}}};
  Simulation after = before;
  after.slowness = 1.8;
  after.gap = 300;
  EXPECT_EQ(gate(before, after).gate, Gate::kUnclear);
  after.operators[3].microseconds *= 1.1;
  const Diff diff = gate(before, after);
  EXPECT_TRUE(find(diff, Measure::kSelf, "hash").regression);
  EXPECT_FALSE(find(diff, Measure::kSelf, "gemm").regression);
}

TEST(Gate, ABusyHostExcusesNoLeapThatTwinsDidNotShare) {
  Simulation before;
  before.operators.insert(before.operators.end(), {{"add", 200}, {"norm", 200}});
  Simulation after = before;
  after.gap = 300;
  after.operators[0].microseconds *= 1.6;
  EXPECT_TRUE(find(gate(before, after), Measure::kSelf, "conv").regression);
  after.operators[1].microseconds *= 1.6;
  EXPECT_EQ(gate(before, after).gate, Gate::kRegression);
}

TEST(Gate, EverythingSlowerIsUnclearUntilNoMachineWouldDoIt) {
  const Diff slightly = gate({}, slowed({}, 1.2));
  EXPECT_EQ(slightly.gate, Gate::kUnclear);
  EXPECT_NEAR(*slightly.common_change, 0.2, 0.05);
  EXPECT_TRUE(contains(slightly.warnings.at(0), "the machine would look the same"));
  EXPECT_TRUE(as_text(slightly).starts_with("Unclear: "));
  EXPECT_EQ(gate({}, slowed({}, 1.7)).gate, Gate::kRegression);
  EXPECT_EQ(gate({}, {.slowness = 1.7, .gap = 300}).gate, Gate::kUnclear);
}

TEST(Gate, NoMachineExcusesWhatLastsASetTime) {
  EXPECT_EQ(gate(spinning(), slowed(spinning(), 1.06)).gate, Gate::kRegression);
  EXPECT_EQ(gate(spinning(), slowed(spinning(), 1.04)).gate, Gate::kPassed);
}

TEST(Gate, TheOnlyOperatorFailsAndSaysWhatIsUnknown) {
  const Simulation plan{.operators = {{"conv", 900}}, .wander = 0.007};
  const Diff diff = gate(plan, slowed(plan, 1.1));
  EXPECT_EQ(diff.gate, Gate::kRegression);
  EXPECT_TRUE(contains(as_text(diff), "this may be the machine"));
  EXPECT_EQ(gate(plan, plan).gate, Gate::kPassed);
}

TEST(Gate, OneOperatorThatGetsFasterDoesNotBlameTheOther) {
  const Simulation before{.operators = {{"conv", 900}, {"pool", 400}}};
  Simulation after = before;
  after.operators[0].microseconds *= 0.7;
  const Diff diff = gate(before, after);
  EXPECT_EQ(diff.gate, Gate::kPassed);
  EXPECT_EQ(find(diff, Measure::kSelf, "conv").verdict, Verdict::kFaster);
}

TEST(Gate, SpeedingUpAllOperatorsButOneIsNoRegression) {
  Simulation after;
  for (Operator& op : after.operators) op.microseconds *= op.name == "dense" ? 1 : 0.75;
  const Diff diff = gate({}, after);
  EXPECT_EQ(diff.gate, Gate::kUnclear);
  EXPECT_TRUE(contains(as_text(diff), "fell behind the rest, which got faster"));
}

TEST(Gate, IdlingLongerBetweenFramesIsNoRegression) {
  Simulation plan = spinning();
  plan.period = 2500 * us;
  const Diff diff = gate(plan, slowed(plan, 0.7));
  EXPECT_EQ(diff.gate, Gate::kPassed);
  EXPECT_TRUE(find(diff, Measure::kSelf, "idle").takes_up_slack);
}

TEST(Gate, ATinyPieceCountsOnlyOnceItAddsUp) {
  Simulation before = spinning();
  Simulation after = before;
  const auto add = [&](size_t count) {
    before.operators.insert(before.operators.end(), count, {"tiny", 1});
    after.operators.insert(after.operators.end(), count, {"tiny", 2});
  };
  add(1);
  EXPECT_EQ(gate(before, after).gate, Gate::kPassed);
  add(50);
  EXPECT_TRUE(find(gate(before, after), Measure::kSelf, "tiny").regression);
}

TEST(Gate, ASlowStartIsLeftOut) {
  Simulation after = spinning();
  after.wait = [](int frame) { return frame < 28 ? 3000 * us : 0; };
  const Diff diff = gate(spinning(), after);
  EXPECT_EQ(diff.gate, Gate::kPassed);
  EXPECT_LT(find(diff, Measure::kFrameTail, "camera").change->high, 0.01);
}

TEST(Gate, ANewWaitFailsUnlessItIsForACpu) {
  Simulation after{.wait = [](int) { return 500 * us; }, .wait_state = "S"};
  const Diff blocked = gate({.wait_state = "S"}, after);
  EXPECT_TRUE(find(blocked, Measure::kFrame, "camera").regression);
  EXPECT_EQ(find(blocked, Measure::kBlocked, "infer").change_ns->value, 500 * us);
  EXPECT_TRUE(contains(as_text(blocked), "blocked in infer"));

  after.wait_state = "R";
  const Diff preempted = gate({.wait_state = "R"}, after);
  EXPECT_EQ(preempted.gate, Gate::kUnclear);
  EXPECT_EQ(find(preempted, Measure::kRunnable, "infer").verdict, Verdict::kSlower);
}

TEST(Gate, AStallInSomeFramesShowsInTheTailAndTheMisses) {
  const auto stalls = [](int frame) { return frame % 10 == 0 ? 9000 * us : 0; };
  const Diff diff = gate({.wait_state = "D"}, {.wait = stalls, .wait_state = "D"});
  EXPECT_TRUE(find(diff, Measure::kFrameTail, "camera").regression);
  EXPECT_FALSE(find(diff, Measure::kFrame, "camera").regression);
  EXPECT_EQ(diff.streams.at(0).after.missed, 30);
  EXPECT_DOUBLE_EQ(diff.streams.at(0).late_change->value, 0.1);
  EXPECT_GT(diff.streams.at(0).late_change->low, 0);
  // Without the scheduler's events, it could as well be another program.
  EXPECT_EQ(gate({}, {.wait = stalls}).gate, Gate::kUnclear);
}

TEST(Gate, SaysWhenNoiseBlindsIt) {
  const Simulation plan{.jitter = 0.5};
  EXPECT_TRUE(contains(gate(plan, plan).warnings.back(), "4 operators varied too much"));
}

}  // namespace
}  // namespace weft::test
