#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "capture/probes/call_tracker.h"
#include "capture/probes/hit_budget.h"

namespace weft::probes {
namespace {

using format::CallEnd;

constexpr uint64_t kTop = 0x100000;

/// Plays one thread's hits, a nanosecond apart, and notes each call as "function begin-end".
class Stage {
 public:
  /// `pushed` is what a call puts on the stack: 8 bytes on x86-64, and none on aarch64.
  explicit Stage(uint64_t pushed = 8) : pushed_(pushed) {}

  int64_t hit(uint32_t function, uint8_t roles, uint64_t level, uint64_t back_to = 0x500,
              bool return_is_probed = false) {
    tracker.add({.time = Timestamp(++time_),
                 .tid = 1,
                 .function = function,
                 .roles = roles,
                 .address = function * 0x1000 + roles,
                 .stack_pointer = level - pushed_,
                 .level = level,
                 .return_address = back_to,
                 .return_is_probed = return_is_probed});
    return time_;
  }

  int64_t arrive(uint64_t address, uint64_t level) {
    tracker.add({.time = Timestamp(++time_), .tid = 1, .address = address, .stack_pointer = level});
    return time_;
  }

  std::string story() const { return fmt::format("{}", fmt::join(calls, ", ")); }

  std::vector<std::string> calls;
  CallTracker tracker{{.began = [](OpenCall&) {},
                       .ended =
                           [this](const OpenCall& call, Timestamp end, CallEnd how) {
                             calls.push_back(fmt::format("{} {}-{}{}{}", call.entry.function,
                                                         call.entry.time.ns(), end.ns(),
                                                         how == CallEnd::kThrew    ? " threw"
                                                         : how == CallEnd::kUnseen ? " unseen"
                                                                                   : "",
                                                         call.is_outermost ? "" : " inner"));
                           }}};

 private:
  uint64_t pushed_;
  int64_t time_ = 0;
};

/// A random call, with others within it. It leaves by a return, or by a tail call.
void play_call(Stage& stage, std::vector<uint32_t> around, std::vector<std::string>& expected) {
  const auto function = *rc::gen::inRange<uint32_t>(1, 4);
  const uint64_t level = kTop - 64 * around.size();
  const uint64_t back_to = *rc::gen::inRange<uint64_t>(0x500, 0x503);
  const bool is_inner = std::ranges::count(around, function) != 0;
  const int64_t begin = stage.hit(function, kEntry, level, back_to);
  around.push_back(function);
  for (int left = around.size() < 5 ? *rc::gen::inRange(0, 3) : 0; left > 0; --left)
    play_call(stage, around, expected);
  const bool by_tail_call = *rc::gen::arbitrary<bool>();
  int64_t end = stage.hit(function, by_tail_call ? kTailCall : kExit, level, back_to, true);
  if (by_tail_call) end = stage.arrive(back_to, level);
  expected.push_back(fmt::format("{} {}-{}{}", function, begin, end, is_inner ? " inner" : ""));
}

RC_GTEST_PROP(CallTracker, FindsEveryCallOfAnyTree, (bool calls_push)) {
  Stage stage(calls_push ? 8 : 0);
  std::vector<std::string> expected;
  for (int round = 0; round < 3; ++round) play_call(stage, {}, expected);
  RC_ASSERT(stage.calls == expected);
}

TEST(CallTracker, EndsBothCallsOfATailCallTogether) {
  Stage stage;
  stage.hit(1, kEntry | kTailCall, kTop);
  stage.hit(2, kEntry, kTop);
  stage.hit(2, kExit, kTop);
  EXPECT_EQ(stage.story(), "2 2-3, 1 1-3");
}

TEST(CallTracker, KnowsOnlyTheJumpOfATailCallWhoseReturnIsNotProbed) {
  Stage stage;
  for (int round = 0; round < 2; ++round) {
    stage.hit(1, kEntry, kTop);
    stage.hit(1, kTailCall, kTop);
  }
  // From further in, and yet not within the call before.
  stage.hit(1, kEntry, kTop - 64);
  stage.hit(1, kExit, kTop - 64);
  stage.tracker.end_thread(1, Timestamp(100));
  EXPECT_EQ(stage.story(), "1 1-2 unseen, 1 5-6, 1 3-4 unseen");
}

TEST(CallTracker, TakesAJumpToTheEntryForALoop) {
  Stage stage;
  for (int round = 0; round < 3; ++round) stage.hit(1, kEntry | kLoopHead, kTop);
  stage.hit(1, kExit, kTop);
  EXPECT_EQ(stage.story(), "1 1-4");
}

TEST(CallTracker, EndsOnlyTheCallsThatAnExceptionLeaves) {
  Stage stage;
  stage.hit(1, kEntry, kTop);
  stage.hit(2, kEntry, kTop - 64);
  stage.hit(3, kEntry, kTop - 128);
  stage.hit(0, kCatch, kTop - 64);
  stage.hit(1, kExit, kTop);
  EXPECT_EQ(stage.story(), "3 3-4 threw, 2 2-4 threw, 1 1-5");
}

TEST(CallTracker, GivesUpACallWhenItsThreadIsFurtherOut) {
  Stage stage;
  stage.hit(1, kEntry, kTop - 64);
  stage.hit(1, kEntry, kTop);
  stage.hit(1, kExit, kTop);
  // Its entry came before the probes.
  stage.hit(2, kExit, kTop + 64);
  EXPECT_EQ(stage.story(), "1 1-1 unseen, 1 2-3");
}

TEST(HitBudget, StopsTheBusiestOwnerAndLetsTheRestGoOn) {
  HitBudget budget(1000, 100);
  std::vector<uint32_t> stopped;
  for (int64_t tick = 1; tick <= 100'000; ++tick) {
    const Timestamp time(tick * 100 * kMicrosecond);
    if (stopped.empty()) {
      if (const auto excess = budget.add(7, time)) stopped.push_back(excess->owner);
    }
    if (tick % 11 != 0) continue;
    if (const auto excess = budget.add(8, time)) stopped.push_back(excess->owner);
  }
  EXPECT_EQ(stopped, std::vector<uint32_t>{7});
}

}  // namespace
}  // namespace weft::probes
