// A join by polling, on a machine that does not keep the spells even.
#include <gtest/gtest.h>

#include "explain/sketch.h"

namespace weft::test {
namespace {

class Polling : public testing::Test {
 protected:
  /// The branch takes 20 ms longer in frame 10, where `disturb` takes the place of the poll that
  /// would begin `lead` before the branch's end.
  std::string verdict(Us lead, const std::function<void()>& disturb) {
    for (int number = 0; number < 20; ++number) {
      const FrameId frame = parent_.until(number * 100'000).begin(number, parent_.now);
      parent_.work_for(frame, [&] {
        parent_.run("split", 500);
        branch_.until(parent_.now, &parent_).work_for(frame, "track", number == 10 ? 22'050 : 2050);
        parent_.in_slice("join", [&] {
          poll_until(branch_.now - lead);
          if (number == 10) disturb();
          poll_until(branch_.now);
        });
        parent_.run("merge", 500);
      });
      parent_.end(frame);
    }
    const std::string text = verdicts(sketch_.finish());
    return text.substr(0, text.find(" +"));
  }

  void poll_until(Us ts) {
    while (parent_.now < ts) parent_.run(5).sleep(95);
  }

  Sketch sketch_;
  Actor& parent_ = sketch_.actor("parent", 0);
  Actor& branch_ = sketch_.actor("branch", 1);
};

TEST_F(Polling, ALateTimerInTheLastSpellHidesNoJoin) {
  EXPECT_EQ(verdict(50, [&] { parent_.run(5).sleep(2700); }), "10: compute track");
}

TEST_F(Polling, ALateTimerInTheSpellBeforeHidesNoJoin) {
  EXPECT_EQ(verdict(2750, [&] { parent_.run(5).sleep(2700); }), "10: compute track");
}

TEST_F(Polling, AnInterruptInAPollHidesNoJoin) {
  EXPECT_EQ(verdict(350, [&] { parent_.run(300).sleep(95); }), "10: compute track");
}

TEST_F(Polling, SeveralUnevenSpellsHideNoJoin) {
  const auto stumble = [&] { parent_.run(5).sleep(900).run(5).sleep(95).run(200).sleep(1500); };
  EXPECT_EQ(verdict(1550, stumble), "10: compute track");
}

TEST_F(Polling, ALongSleepAfterPollingIsTheThreadsOwn) {
  EXPECT_EQ(verdict(50, [&] { parent_.run(5).sleep(10'000); }), "10: sleep join");
}

TEST_F(Polling, ASleepInAnotherSliceIsNoPoll) {
  const auto rest = [&] { parent_.in_slice("rest", [&] { parent_.run(5).sleep(2700); }); };
  EXPECT_EQ(verdict(1050, rest), "10: sleep join");
}

TEST_F(Polling, AWaitForTheDiskIsNoPoll) {
  EXPECT_EQ(verdict(1050, [&] { parent_.run(5).block_on_io(2700); }), "10: sleep join");
}

}  // namespace
}  // namespace weft::test
