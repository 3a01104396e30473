#include <gtest/gtest.h>

#include "capture/probes/function_pattern.h"

namespace weft::probes {
namespace {

using enum FunctionPattern::Match;

FunctionPattern::Match match(std::string_view text, std::string_view symbol, bool is_glob = false) {
  return FunctionPattern(text, is_glob).match(symbol);
}

TEST(FunctionPattern, TakesANameWithOrWithoutItsScopes) {
  constexpr std::string_view kPlan = "_ZN3nav7Planner4planEi";
  EXPECT_EQ(match("nav::Planner::plan", kPlan), kInFull);
  EXPECT_EQ(match(kPlan, kPlan), kInFull);
  EXPECT_EQ(match("Planner::plan", kPlan), kWithoutScope);
  EXPECT_EQ(match("plan", "_ZN3nav7Planner4planEi.constprop.0"), kWithoutScope);
  EXPECT_EQ(match("::plan", kPlan), kNone);
  EXPECT_EQ(match("lan", kPlan), kNone);
  EXPECT_EQ(match("ner::plan", kPlan), kNone);
}

TEST(FunctionPattern, TellsOverloadsApartAsProgrammersSpellThem) {
  constexpr std::string_view kOfText =
      "_ZNK3nav7Planner4planERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  EXPECT_EQ(match("plan(const std::string &)", kOfText), kWithoutScope);
  EXPECT_EQ(match("plan(int)", kOfText), kNone);
  EXPECT_EQ(match("plan(int)", "_ZN3nav7Planner4planEi"), kWithoutScope);
  EXPECT_EQ(match("step(void)", "_Z4stepv"), kInFull);
  EXPECT_EQ(match("step()", "step"), kInFull);
}

TEST(FunctionPattern, TakesTemplatesAndOperators) {
  const std::string push = "_ZN4RingIN3nav4PoseEE4pushEv";
  EXPECT_EQ(match("Ring::push", push), kInFull);
  EXPECT_EQ(match("Ring<nav::Pose>::push", push), kInFull);
  EXPECT_EQ(match("Ring<int>::push", push), kNone);
  EXPECT_EQ(match("Job::operator()", "_ZN3JobclEi"), kInFull);
  EXPECT_EQ(match("operator<<", "_ZN3JoblsEi"), kWithoutScope);
  EXPECT_EQ(match("Job::~Job", "_ZN3JobD2Ev"), kInFull);
}

TEST(FunctionPattern, HasWildcardsOnlyAsAGlob) {
  EXPECT_EQ(match("stage_*", "stage_one", true), kInFull);
  EXPECT_EQ(match("stage_*", "stage_one"), kNone);
  EXPECT_EQ(match("Planner::*", "_ZN3nav7Planner4planEi", true), kWithoutScope);
  EXPECT_EQ(match("stage_[12]", "stage_2", true), kInFull);
  EXPECT_EQ(match("stage_?", "stage_one", true), kNone);
}

TEST(FunctionPattern, MayNameItsFile) {
  const FunctionPattern pattern("libz:inflate", false);
  EXPECT_TRUE(pattern.allows_file("/usr/lib/libz.so.1.2.13"));
  EXPECT_FALSE(pattern.allows_file("/usr/lib/libzstd.so.1"));
  EXPECT_EQ(pattern.match("inflate"), kInFull);
  EXPECT_TRUE(FunctionPattern("nav::plan", false).allows_file("/bin/app"));
}

}  // namespace
}  // namespace weft::probes
