// A CPU that misses its timer ticks was not running.
#include "cpus/machine_sketch.h"

namespace weft::test {
namespace {

class Stalls : public MachineSketch {
 protected:
  /// The planted frame begins at this time.
  static constexpr Us kPlanted = 2'000'000;

  void add_interrupt(Us ts, std::string_view name = "local_timer", Us dur = 2, uint32_t cpu = 0) {
    sketch_.builder.add(Interrupt{
        .ts = Sketch::at(ts), .dur = dur * kMicrosecond, .cpu = cpu, .name = sketch_.text(name)});
  }
  /// Those that fall in the stall come as one, at its end.
  void add_ticks(Us period, Us stall, Us stall_end, uint32_t cpu = 0) {
    for (Us ts = 500; ts < main_.now; ts += period) {
      if (ts < stall || ts > stall_end) add_interrupt(ts, "local_timer", 2, cpu);
    }
    if (stall_end > stall) add_interrupt(stall_end, "local_timer", 2, cpu);
  }
  void make_virtual() { add_counter("load", "cpu 0 steal", 0, 0, CpuId(0)); }

  /// Frames run for 12 ms, and the planted one for 20 more.
  void run_long() {
    loop([&](bool is_planted) { main_.run(is_planted ? 32'000 : 12'000); });
  }
  /// Without its figure, which the ticks' own time blurs.
  std::string cause() { return verdict().substr(0, verdict().rfind(" +")); }
  Us excess() { return std::stoll(verdict().substr(verdict().rfind('+'))); }
};

class StallsAtAnyRate : public Stalls, public testing::WithParamInterface<Us> {};

INSTANTIATE_TEST_SUITE_P(, StallsAtAnyRate, testing::Values(1000, 4000, 10'000));

TEST_P(StallsAtAnyRate, AreStealFromBeforeTheFirstMissedTick) {
  run_long();
  make_virtual();
  add_ticks(GetParam(), kPlanted + 5200, kPlanted + 25'200);
  EXPECT_EQ(cause(), "10: steal cpu 0");
  EXPECT_NEAR(excess(), 20'000, 10);
  EXPECT_EQ(evidence(), "kernel");
}

TEST_P(StallsAtAnyRate, WorkWithAllItsTicksIsCompute) {
  run_long();
  make_virtual();
  add_ticks(GetParam(), 0, 0);
  EXPECT_EQ(cause(), "10: compute infer");
}

TEST_F(Stalls, WithNoSignOfAHypervisorItIsUnknown) {
  run_long();
  add_ticks(4000, kPlanted + 5200, kPlanted + 25'200);
  EXPECT_EQ(cause(), "10: unknown missing data");
}

TEST_F(Stalls, AProgramsOwnTimerThatRestsIsNoMissedTick) {
  run_long();
  make_virtual();
  add_ticks(4000, 0, 0);
  for (Us ts = 0; ts < main_.now; ts += 1000) {
    if (ts < kPlanted || ts > kPlanted + 32'000) add_interrupt(ts);
  }
  EXPECT_EQ(cause(), "10: compute infer");
}

TEST_F(Stalls, ATicklessCpuMissesNothing) {
  run_long();
  make_virtual();
  add_ticks(4000, kPlanted + 5200, kPlanted + 25'200);
  add_counter("cpukind", "cpu 0 tickless", 0, 1, CpuId(0));
  EXPECT_EQ(cause(), "10: compute infer");
}

TEST_F(Stalls, ACpuWhoseTicksAreNotRecordedMissesNothing) {
  run_long();
  make_virtual();
  for (Us ts = 0; ts < main_.now; ts += 100'000) add_interrupt(ts + 3000, "disk");
  add_interrupt(kPlanted + 30'000, "disk");
  EXPECT_EQ(cause(), "10: compute infer");
}

TEST_F(Stalls, ACpuThatTakesOtherInterruptsIsRunning) {
  run_long();
  make_virtual();
  add_ticks(4000, kPlanted + 5200, kPlanted + 25'200);
  add_interrupt(kPlanted + 15'000, "disk");
  EXPECT_EQ(cause(), "10: compute infer");
}

TEST_F(Stalls, ALongHandlerKeepsItsTime) {
  run_long();
  make_virtual();
  add_ticks(4000, kPlanted + 5200, kPlanted + 25'200);
  add_interrupt(kPlanted + 5200, "disk", 19'999);
  EXPECT_EQ(cause(), "10: interrupt disk");
}

TEST_F(Stalls, TicksThatWereLostAreNotMissed) {
  run_long();
  make_virtual();
  add_ticks(4000, kPlanted + 5200, kPlanted + 25'200);
  sketch_.add_loss(kPlanted + 5200, 20'000, nullptr, true);
  EXPECT_EQ(verdict().find("steal"), std::string::npos);
}

TEST_F(Stalls, AThreadThatHoldsAStalledCpuIsInnocent) {
  loop([&](bool is_planted) { main_.run(6000).wait_for_cpu(is_planted ? 26'000 : 6000, &hog_); });
  make_virtual();
  add_ticks(4000, kPlanted + 8400, kPlanted + 28'400);
  EXPECT_EQ(cause(), "10: steal cpu 0");
}

TEST_F(Stalls, AVirtualCpuThatTakesLongToWakeWasNotRunning) {
  loop([&](bool is_planted) {
    main_.run(1000).sleep(100).wait_for_cpu(is_planted ? 5000 : 10, nullptr).run(1000);
  });
  make_virtual();
  EXPECT_EQ(verdict(), "10: steal cpu 0 +5000\n");
  EXPECT_EQ(evidence(), "inferred");
}

TEST_F(Stalls, ASleepThatEndsWithAStallWasHeldUpByIt) {
  loop([&](bool is_planted) { main_.run(1000).sleep(is_planted ? 25'000 : 5000).run(1000); });
  make_virtual();
  hog_.cpu = 1;
  hog_.run(main_.now);
  add_ticks(4000, kPlanted + 3000, kPlanted + 25'990, 1);
  EXPECT_EQ(verdict(), "10: steal cpu 1 +20000\n");
  EXPECT_EQ(evidence(), "inferred");
}

TEST_F(Stalls, ASleepThatOutlastsAStallIsASleep) {
  loop([&](bool is_planted) { main_.run(1000).sleep(is_planted ? 25'000 : 5000).run(1000); });
  make_virtual();
  hog_.cpu = 1;
  hog_.run(main_.now);
  add_ticks(4000, kPlanted + 3000, kPlanted + 22'000, 1);
  EXPECT_EQ(verdict(), "10: sleep infer +20000\n");
}

}  // namespace
}  // namespace weft::test
