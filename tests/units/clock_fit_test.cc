#include "trace/clock_fit.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

namespace weft {
namespace {

constexpr Timestamp kStart(1'000'000 * kSecond);

/// Syncs every 10 ms, with brackets of 1 to 3 µs, and one in three interrupted for far longer.
std::vector<ClockSync> syncs_of(const std::function<Ticks(Timestamp)>& counter, Duration length,
                                std::mt19937& random) {
  std::vector<ClockSync> syncs;
  for (Timestamp time = kStart; time < kStart + length; time += 10 * kMillisecond) {
    const Duration width =
        random() % 3 == 0 ? 2 * kMillisecond : 1000 + static_cast<Duration>(random() % 2000);
    const Timestamp before = time - static_cast<Duration>(random()) % width;
    syncs.push_back({counter(time), before, before + width});
  }
  return syncs;
}

void expect_within_error(const ClockFit& fit, const std::function<Ticks(Timestamp)>& counter,
                         Duration length, Duration limit) {
  for (Timestamp time = kStart - 20 * kMillisecond; time < kStart + length + 20 * kMillisecond;
       time += 997 * kMicrosecond) {
    const Ticks ticks = fit.unwrap(counter(time), time + 50 * kMillisecond);
    ASSERT_LE(std::abs(fit.to_trace_time(ticks) - time), fit.error_at(ticks).value());
    ASSERT_LT(fit.error_at(ticks).value(), limit);
  }
}

TEST(ClockFit, FindsTheDriftOfANarrowCounterThatWraps) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const double ppm = static_cast<double>(random() % 201) - 100;
    const unsigned bits = round % 2 == 0 ? 24 : 32;
    const auto counter = [&, offset = 0xffffffff - random() % 50'000'000](Timestamp time) {
      const double ticks =
          std::floor(static_cast<double>(time - kStart) * 0.0192 * (1 + ppm / 1e6));
      return Ticks{(offset + static_cast<uint64_t>(static_cast<int64_t>(ticks))) &
                   ((uint64_t{1} << bits) - 1)};
    };
    const ClockFit fit =
        ClockFit::from_syncs(syncs_of(counter, 5 * kSecond, random), {19'200'000, bits});
    EXPECT_NEAR(fit.drift_ppm().value(), ppm, 1);
    expect_within_error(fit, counter, 5 * kSecond, 5 * kMicrosecond);
  }
}

TEST(ClockFit, BendsWhenTheRateChanges) {
  std::mt19937 random(1);
  const auto counter = [](Timestamp time) {
    return Ticks{static_cast<uint64_t>(3 * time.ns() +
                                       std::max<Duration>(0, time - kStart - 2 * kSecond) / 1000)};
  };
  expect_within_error(ClockFit::from_syncs(syncs_of(counter, 6 * kSecond, random), {}), counter,
                      6 * kSecond, 20 * kMicrosecond);
}

TEST(ClockFit, TrustsTheSpecOverSyncsThatAreTooClose) {
  const ClockFit fit = ClockFit::from_syncs({{Ticks{1000}, Timestamp(5000), Timestamp(5400)},
                                             {Ticks{1001}, Timestamp(6100), Timestamp(6900)}},
                                            {1'000'000});
  EXPECT_EQ(fit.to_trace_time(Ticks{2000}), Timestamp(1'005'200));
  EXPECT_FALSE(fit.drift_ppm());
  EXPECT_GT(fit.error_at(Ticks{1'000'000}), 100 * kMicrosecond);
}

TEST(ClockFit, BetweenCloseSyncsTheErrorIsThatOfTheirBrackets) {
  const ClockFit fit = ClockFit::from_syncs(
      {{Ticks{0}, kStart - 500, kStart + 500},
       {Ticks{4'000'000}, kStart + 4 * kMillisecond - 500, kStart + 4 * kMillisecond + 500}},
      {1'000'000'000});
  EXPECT_FALSE(fit.drift_ppm());
  EXPECT_LT(fit.error_at(Ticks{3'900'000}), 510);
  EXPECT_GT(fit.error_at(Ticks{8'000'000}), 2000);
}

TEST(ClockFit, ASmallStepBackIsNoWrap) {
  const ClockFit fit = ClockFit::from_syncs({{Ticks{5}, kStart, kStart}}, {1'000'000'000, 16});
  const Ticks end = fit.unwrap(Ticks{2}, kStart + 100);
  EXPECT_EQ(fit.to_trace_time(end), kStart - 3);
  EXPECT_EQ(fit.to_trace_time(fit.unwrap_before(Ticks{65530}, end)), kStart - 11);
}

TEST(ClockFit, SaysWhatItCannotKnow) {
  EXPECT_FALSE(
      ClockFit::from_syncs({{Ticks{5}, Timestamp(1), Timestamp(2)}}, {}).error_at(Ticks{5}));
  EXPECT_EQ(ClockFit::from_syncs({{Ticks{100}, Timestamp(100), Timestamp(100)},
                                  {Ticks{7}, Timestamp(150), Timestamp(150)},
                                  {Ticks{200}, Timestamp(200), Timestamp(200)}},
                                 {})
                .rejected_syncs(),
            1);
}

}  // namespace
}  // namespace weft
