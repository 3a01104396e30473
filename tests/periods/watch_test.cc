// The recorder's watch on threads that wake regularly.
#include <gtest/gtest.h>

#include "periods/loops.h"
#include "periods/watch_replay.h"

namespace weft::test {
namespace {

class Watch : public testing::Test, protected LoopSketch {
 protected:
  std::string misses() {
    std::string text;
    for (const Trigger& miss : watch(sketch.finish(), config_))
      text += miss.reason + (miss.continues ? ", too\n" : "\n");
    return text;
  }
  void play_with_hog(Actor& actor) {
    play(actor, Timer::kSkips, 100, [&](int number) {
      if (number == 40 || number == 41) actor.wait_for_cpu(25'000, &hog);
      actor.run(2000);
    });
  }

  CaptureConfig config_{.deadline = 5 * kMillisecond};
};

TEST_F(Watch, ReportsEachMiss) {
  play_with_hog(loop);
  EXPECT_EQ(misses(),
            "thread loop missed its deadline by 22.0 ms\n"
            "thread loop missed its deadline by 22.0 ms, too\n");
}

TEST_F(Watch, LeavesOtherProgramsAlone) {
  play_with_hog(sketch.actor("compositor", 0, "desktop"));
  EXPECT_EQ(misses(), "");
}

TEST_F(Watch, AndAProgramThatHasFrames) {
  config_.system.frame_functions = {"plan"};
  play_with_hog(loop);
  EXPECT_EQ(misses(), "");
}

TEST_F(Watch, AndThreadsThatWakeAtRandom) {
  for (int i = 0; i < 5000; ++i) loop.sleep(5000 + jitter(30'000)).run(6000);
  EXPECT_EQ(misses(), "");
}

TEST_F(Watch, AndHousekeeping) {
  play(Timer::kSkips);
  for (int i = 1; i < 100; ++i) {
    other.until(i * 50'000);
    if (i == 18) other.wait_for_cpu(8000, &hog);
    other.run(10);
  }
  EXPECT_EQ(misses(), "");
}

TEST_F(Watch, FollowsAChangeOfRate) {
  play(loop, Timer::kSkips, 2000, [&](int number) {
    if (number % 500 == 499) period = period == 10'000 ? 5000 : 10'000;
    loop.run(number == 1800 ? 6000 : 2000);
  });
  EXPECT_EQ(misses(), "thread loop missed its deadline by 1.00 ms\n");
}

}  // namespace
}  // namespace weft::test
