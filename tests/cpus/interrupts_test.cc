// Whose time an interrupt is, and who is behind its wake-ups.
#include <fmt/core.h>
#include <unistd.h>

#include "perfetto/packets.h"

namespace weft::test::pf {
namespace {

constexpr int64_t kUs = 1000;
constexpr int kNetRx = 3;
constexpr int kBlock = 4;

class Interrupts : public PerfettoTest {
 protected:
  static std::string soft(int64_t from_us, int64_t to_us, int vector = kNetRx) {
    return ftrace(from_us * kUs, 5, 24, num(1, vector)) +
           ftrace(to_us * kUs, 5, 25, num(1, vector));
  }
  static std::string hard(int64_t from_us, int64_t to_us, const std::string& name = "eth0") {
    return ftrace(from_us * kUs, 5, 36, num(1, 30) + sub(2, name)) +
           ftrace(to_us * kUs, 5, 37, num(1, 30));
  }

  /// Thread 5 has CPU 0, and among `events` thread 6 is woken there at 500 us.
  std::string wake_up_among(const std::string& events, const std::string& name = "sender") const {
    given(bundle(0, switch_to(1, 0, 0, 5, name) + events + waking(500 * kUs, 5, 6, 0x10)));
    return wake_ups();
  }
  std::string wake_ups() const {
    return rows(
        "select woken_by, tid from thread_state left join thread on thread.utid = waker_utid "
        "where woken_by is not null");
  }
};

TEST_F(Interrupts, PacketsThatNoDeviceBroughtComeFromTheThreadThatRuns) {
  EXPECT_EQ(wake_up_among(hard(10, 12) + soft(490, 510)), "interrupt,5");
  EXPECT_EQ(wake_up_among(hard(100, 102) + soft(103, 120) + soft(490, 510)), "interrupt,5");
  EXPECT_EQ(wake_up_among(soft(490, 510) + hard(492, 495, "arch_timer")), "interrupt,5");
}

TEST_F(Interrupts, BesideADevicesPacketsTheThreadIsABystander) {
  EXPECT_EQ(wake_up_among(hard(487, 489) + soft(490, 510)), "interrupt,");
  EXPECT_EQ(wake_up_among(hard(100, 102) + soft(103, 489, kBlock) + soft(490, 510)), "interrupt,");
  EXPECT_EQ(wake_up_among(soft(490, 510) + hard(492, 495)), "interrupt,");
  EXPECT_EQ(wake_up_among(soft(490, 510) + hard(499, 501, "arch_timer")), "interrupt,");
  EXPECT_EQ(wake_up_among(hard(487, 489, "arch_timer") + soft(490, 510)), "interrupt,");
  EXPECT_EQ(wake_up_among(hard(10, 12) + soft(490, 510), "ksoftirqd/0"), "interrupt,");
  EXPECT_EQ(wake_up_among(hard(10, 12) + soft(490, 510), "irq/30-eth0"), "interrupt,");
}

TEST_F(Interrupts, WithoutHardInterruptsNoSenderIsKnown) {
  EXPECT_EQ(wake_up_among(soft(490, 510)), "interrupt,");
}

TEST_F(Interrupts, OtherSoftInterruptsHaveNoSender) {
  EXPECT_EQ(wake_up_among(hard(10, 12) + soft(490, 510, kBlock)), "interrupt,");
  EXPECT_EQ(wake_up_among(hard(10, 12) + soft(600, 610)), "interrupt,");
}

TEST_F(Interrupts, TheSenderWakesAThreadThatIsStillOnItsWayToSleep) {
  given(bundle(0, switch_to(1, 0, 0, 5, "sender") + hard(10, 12) + soft(490, 510) +
                      waking(500 * kUs, 5, 6)) +
        bundle(1, switch_to(1, 0, 0, 6, "server") + switch_to(501 * kUs, 6, 1, 0, "") +
                      switch_to(520 * kUs, 0, 0, 6, "server")));
  EXPECT_EQ(wake_ups(), "interrupt,5");
}

TEST_F(Interrupts, APreemptedSoftInterruptHasOnlyTheTimeInWhichItRan) {
  given(bundle(0, switch_to(1, 0, 0, 5, "ksoftirqd/0") + soft(100, 900) +
                      switch_to(200 * kUs, 5, 0, 7, "app") + waking(300 * kUs, 7, 6) +
                      switch_to(400 * kUs, 7, 1, 8, "other") +
                      switch_to(600 * kUs, 8, 1, 5, "ksoftirqd/0")));
  EXPECT_EQ(rows("select ts, dur, name from interrupt"),
            "100000,100000,NET_RX\n600000,300000,NET_RX");
  EXPECT_EQ(wake_ups(), "thread,7");
}

class Loopback : public ShellTest, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(, Loopback, testing::Values("tcp", "udp"),
                         [](const auto& info) { return info.param; });

TEST_P(Loopback, ExplainNamesTheServersThread) {
  WEFT_REQUIRE(geteuid() == 0, "wake-ups need root");
  output_of(fmt::format("weft record --sources default -- tiles {} 50", GetParam()));
  EXPECT_EQ(output_of(R"(weft explain trace.weft --json | jq -c '
      [.streams[0].slow[].causes[] | select(.kind == "compute" and .excess_ns > 15e6)
       | [.thread, .chain[0].where]] | unique')"),
            R"([["tile-server","fetch_tiles"]])");
}

}  // namespace
}  // namespace weft::test::pf
