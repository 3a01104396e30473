#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "capture/stacks/allowance.h"
#include "capture/stacks/waiting_thread.h"

namespace weft::stacks {
namespace {

constexpr double kShare = 0.004;
constexpr Duration kBurst = 8 * kMillisecond;
constexpr Duration kPause = 4 * kSecond;
constexpr Duration kStep = 50 * kMillisecond;

TEST(Governor, WhatKeepsToItsShareIsNeverPaused) {
  EXPECT_TRUE(rc::check([] {
    Timestamp time(kSecond);
    Governor governor({kShare, kBurst, time}, kPause);
    RC_ASSERT(!governor.spend(kBurst, time));
    for (int step = 0; step < 1000; ++step)
      RC_ASSERT(!governor.spend(*rc::gen::inRange<Duration>(0, 199 * kMicrosecond), time += kStep));
  }));
}

TEST(Governor, WhatCostsMoreIsPausedUntilItsShareIsKept) {
  EXPECT_TRUE(rc::check([] {
    const Duration cost = *rc::gen::resize(100, rc::gen::inRange<Duration>(kStep / 100, kStep / 4));
    const Timestamp start(kSecond);
    Governor governor({kShare, kBurst, start}, kPause);
    Duration spent = 0;
    int changes = 0;
    for (Timestamp time = start; time < start + 60 * kSecond;) {
      const Duration now_spent = governor.is_paused() ? 0 : cost;
      spent += now_spent;
      changes += governor.spend(now_spent, time += kStep) ? 1 : 0;
    }
    RC_ASSERT(static_cast<double>(spent) < kShare * 60 * kSecond);
    RC_ASSERT(changes > 2);
  }));
}

TEST(Governor, APauseAfterALongCalmIsShortAgain) {
  Timestamp time(kSecond);
  Governor governor({kShare, kBurst, time}, kPause);
  const auto pause = [&] {
    EXPECT_TRUE(governor.spend(kSecond, time));
    const Timestamp begin = time;
    while (!governor.spend(0, time += kStep)) {
    }
    return time - begin;
  };
  EXPECT_EQ(pause(), 4 * kSecond);
  EXPECT_EQ(pause(), 8 * kSecond);
  time += 60 * kSecond;
  EXPECT_EQ(pause(), 4 * kSecond);
}

TEST(Governor, APauseLastsWhileItWouldCostTooMuch) {
  Timestamp time(kSecond);
  Governor governor({kShare, kBurst, time}, kPause);
  ASSERT_TRUE(governor.spend(kSecond, time));
  for (int step = 0; step < 1000; ++step) ASSERT_FALSE(governor.spend(kStep / 100, time += kStep));
  EXPECT_FALSE(governor.spend(0, time + kPause - 1));
  EXPECT_TRUE(governor.spend(0, time + kPause));
}

TEST(WaitingThread, ProcTellsWhereItWaits) {
  const WaitPoint point{0x7fe0bf29c9cd, 0x7fffe3b22668};
  EXPECT_EQ(WaitPoint::parse("0 0x4 0x7f 0x1 0x0 0x0 0x7 0x7fffe3b22668 0x7fe0bf29c9cd\n"), point);
  EXPECT_EQ(WaitPoint::parse("-1 0x7fffe3b22668 0x7fe0bf29c9cd\n"), point);
  for (const char* text : {"running\n", "-1 0x0 0x0\n", "", " ", "1 2 3"})
    EXPECT_EQ(WaitPoint::parse(text), std::nullopt) << text;
}

TEST(WaitingThread, KernelFramesAreNamesAndNeverAddresses) {
  EXPECT_EQ(parse_kernel_stack("[<0>] do_poll.constprop.0+0x2af/0x520\n[<0>] 0xffffffffc0a01234\n"
                               "[<ffffffff81000000>] nfs_read+0x75/0x100 [nfs]\n"),
            (std::vector<std::string>{"do_poll", "nfs_read"}));
}

}  // namespace
}  // namespace weft::stacks
