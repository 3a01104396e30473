// A loop with no marks, which is busy for 6 ms of every 10, and hurries after an overrun.
#include "functions/sampled_sketch.h"

namespace weft::test {
namespace {

class Overrun : public Functions {
 protected:
  void run_loop(const std::function<void()>& plant) {
    sketch.builder.add(Metadata{sketch.text("attached"), {}, sketch.builder[loop.thread].upid});
    for (int number = 0; number < 200; ++number) {
      loop.until(10'000 * (number + 1));
      if (number == 100) plant();
      run("main step detect", 6000);
    }
    loop.sleep(4000);
    trace = sketch.finish();
    explanation.emplace(trace, explain::Options());
  }
};

TEST_F(Overrun, TheWorkThatCatchesUpIsNotBlamedForAFunction) {
  run_loop([&] { run("main step rebuild", 24'000); });
  EXPECT_EQ(verdict(), "compute loop rebuild");
}

TEST_F(Overrun, NorForPageFaults) {
  run_loop([&] { run("main step grow kernel:handle_mm_fault", 24'000); });
  EXPECT_EQ(verdict(), "page_fault grow grow");
}

TEST_F(Overrun, NorForAHog) {
  const Actor& hog = sketch.actor("hog", 0, "hog");
  run_loop([&] { loop.wait_for_cpu(24'000, &hog); });
  EXPECT_EQ(verdict(), "preempted hog -");
}

TEST_F(Overrun, ButItIsWhenItTookLongerItself) {
  run_loop([&] { run("main step detect", 24'000); });
  EXPECT_EQ(verdict(), "compute loop detect");
}

}  // namespace
}  // namespace weft::test
