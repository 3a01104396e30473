// The queries on which every analysis builds its shares and rates.
#include <gtest/gtest.h>

#include "trace/builder.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft::test {
namespace {

Interval between(int64_t from, int64_t to) { return {Timestamp(from), Timestamp(to)}; }

TEST(Coverage, CountsOverlapOnce) {
  const Coverage coverage({between(30, 40), between(0, 10), between(5, 20), between(6, 7)});
  EXPECT_EQ(coverage.intervals().size(), 2);
  EXPECT_EQ(coverage.within(between(-5, 100)), 30);
  EXPECT_EQ(coverage.within(between(8, 33)), 15);
  EXPECT_EQ(coverage.within(between(20, 30)), 0);
  EXPECT_EQ(coverage.rest_of(between(15, 50)).total(), 20);
  EXPECT_EQ(coverage.rest_of(between(31, 39)).total(), 0);
}

TEST(Utilisation, LeavesLostTimeOutOfBusyAndIdle) {
  const Coverage watched({between(0, 40), between(60, 100)});
  Utilisation use(watched, between(0, 100));
  EXPECT_EQ(use.add(between(-10, 10)).length(), 0);
  EXPECT_EQ(use.add(between(30, 50)).length(), 20);
  EXPECT_EQ(use.add(between(35, 45)).length(), 0);
  EXPECT_EQ(use.last_gap().length(), 50);
  EXPECT_EQ(use.busy(), 30);
  EXPECT_EQ(use.idle(), 60);
  EXPECT_EQ(use.share(), 0.25);
}

TEST(WatchedTime, ALossBlindsOnlyItsSource) {
  TraceBuilder builder;
  const ProcessId process = builder.add(Process{});
  const ThreadId one = builder.add_thread({.upid = process});
  const ThreadId other = builder.add_thread({.upid = process});
  const ThreadId stranger = builder.add_thread({.upid = builder.add(Process{})});
  builder.set_bounds(Timestamp(0), Timestamp(0), Timestamp(1000));
  using enum LossReason;
  builder.add(Loss{.ts = Timestamp(0), .dur = 1, .reason = kBufferFull, .utid = one});
  builder.add(Loss{.ts = Timestamp(100), .dur = 2, .reason = kOverwritten, .upid = process});
  builder.add(Loss{.ts = Timestamp(200), .dur = 4, .reason = kDamaged});
  builder.add(Loss{.ts = Timestamp(300), .dur = 8, .reason = kKernelOverrun, .kernel_only = true});
  builder.add(Loss{.ts = Timestamp(400), .dur = 16, .reason = kSignalHandler, .utid = one});
  builder.add(Loss{.ts = Timestamp(500), .dur = 32, .reason = kNoBuffer});
  builder.add(Loss{builder.text("device npu"), Timestamp(600), 64, {}, kBufferFull});
  const Trace trace = std::move(builder).finish();
  EXPECT_EQ(watched_time(trace).total(), 1000 - 1 - 2 - 4 - 64);
  EXPECT_EQ(watched_time(trace, std::array{one}).total(), 1000 - 1 - 2 - 4);
  EXPECT_EQ(watched_time(trace, std::array{other}).total(), 1000 - 2 - 4);
  EXPECT_EQ(watched_time(trace, std::array{stranger}).total(), 1000 - 4);
  EXPECT_EQ(watched_time_of_kernel(trace).total(), 1000 - 4 - 8);
}

TEST(Pace, LeavesOutOnlyThePeriodsThatMayHideABeat) {
  TraceBuilder builder;
  const ThreadId blind = builder.add_thread({});
  const ThreadId whole = builder.add_thread({});
  builder.set_bounds(Timestamp(0), Timestamp(0), Timestamp(kSecond));
  builder.add(Loss{.ts = Timestamp(25 * kMillisecond),
                   .dur = 70 * kMillisecond,
                   .reason = LossReason::kBufferFull,
                   .utid = blind});
  const Trace trace = std::move(builder).finish();
  const auto rate_of = [&](ThreadId thread, std::initializer_list<int64_t> moments) {
    std::vector<Beat> beats;
    for (const int64_t moment : moments)
      beats.push_back({Timestamp(moment * kMillisecond), thread});
    return pace_of(trace, beats).rate_hz;
  };
  EXPECT_EQ(rate_of(blind, {0, 20, 100, 120}), 50);
  EXPECT_EQ(rate_of(whole, {0, 20, 100, 120}), 25);
  EXPECT_EQ(rate_of(blind, {20, 100}), std::nullopt);
  EXPECT_EQ(rate_of(blind, {-30, 10}), 25);
}

}  // namespace
}  // namespace weft::test
