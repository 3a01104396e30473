// The laws of telling which input an output was made from.
#include "adapters/gstreamer/backlog.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace weft::gstreamer {
namespace {

constexpr Ns kPeriod = 1000;
const int kPad = 0;

/// A pool of three lends the same memory again and again.
Input picture(Ns number) {
  static const char pool[3] = {};
  return {{{.memory = &pool[number % 3],
            .pts = number * kPeriod,
            .running_time = number * kPeriod,
            .duration = kPeriod}}};
}

/// In new memory.
Marks made_at(Ns pts, Ns running_time, Ns duration) {
  return {.memory = &kPad, .pts = pts, .running_time = running_time, .duration = duration};
}

RC_GTEST_PROP(Backlog, ReorderedOutputsFindTheirInputs, ()) {
  const Ns shift = *rc::gen::element<Ns>(0, 3'600'000'000'000'000);
  Backlog backlog(Flow::kReordered);
  std::vector<Ns> held;
  for (Ns number = 0; number < 100;) {
    for (int more = *rc::gen::inRange(1, 17); more > 0; --more) {
      backlog.add(&kPad, picture(number));
      held.push_back(number++);
    }
    while (!held.empty()) {
      const auto next = held.begin() + *rc::gen::inRange<ptrdiff_t>(0, std::ssize(held));
      Backlog::Taken taken;
      backlog.take_matching(made_at(*next * kPeriod + shift, *next * kPeriod, kPeriod), taken);
      RC_ASSERT(taken.sources.size() == 1U && taken.skipped.empty());
      RC_ASSERT(taken.sources[0].marks.pts == *next * kPeriod);
      held.erase(next);
    }
  }
}

RC_GTEST_PROP(Backlog, SoundThatIsCutAnewPassesOnEachInputOnce, ()) {
  const Ns length = *rc::gen::inRange<Ns>(kPeriod / 5, 5 * kPeriod);
  Backlog backlog(Flow::kInOrder);
  Ns passed = 0;
  Ns start = 0;
  for (Ns number = 0; number < 60; ++number) {
    backlog.add(&kPad, picture(number));
    for (; start + length <= (number + 1) * kPeriod; start += length) {
      Backlog::Taken taken;
      backlog.take_matching(made_at(start, start, length), taken);
      RC_ASSERT(taken.skipped.empty());
      for (const Input& source : taken.sources) RC_ASSERT(source.marks.pts == passed++ * kPeriod);
    }
  }
  RC_ASSERT(passed >= 60 - 6);
}

TEST(Backlog, AnElementThatGivesNothingKeepsABoundedNumber) {
  Backlog backlog(Flow::kInOrder);
  for (Ns number = 0; number < 5000; ++number) backlog.add(&kPad, picture(number));
  EXPECT_LE(backlog.inlet(&kPad).inputs.size(), Backlog::kMostKept);
  EXPECT_TRUE(backlog.inlet(&kPad).is_swallowed);
}

TEST(Backlog, AQueueOfMoreThanIsRecordedKeepsItsOrder) {
  constexpr Ns kForgotten = 30'000;
  constexpr Ns kAll = Backlog::kMostQueued + kForgotten;
  Backlog backlog(Flow::kQueued);
  for (Ns number = 0; number < kAll; ++number) backlog.add(&kPad, picture(number));
  for (Ns number = 0; number < kAll; ++number) {
    Backlog::Taken taken;
    backlog.take_matching(picture(number).marks, taken);
    if (taken.sources.empty()) backlog.take_likeliest(picture(number).marks, taken);
    ASSERT_TRUE(taken.skipped.empty());
    ASSERT_EQ(taken.sources.size(), number < kForgotten ? 0U : 1U);
    for (const Input& source : taken.sources) ASSERT_EQ(source.marks.pts, number * kPeriod);
  }
}

}  // namespace
}  // namespace weft::gstreamer
