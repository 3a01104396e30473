#include "trace/tracker.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

namespace weft::test {
namespace {

struct Holder {
  int64_t tid;
  Timestamp born;
  Timestamp died;

  Timestamp seen() const { return born + (died - born) / 2; }
};

/// Three ids, each of which passes from thread to thread.
std::vector<Holder> any_holders() {
  std::vector<Holder> holders(*rc::gen::inRange<size_t>(1, 300));
  Timestamp ts;
  for (Holder& holder : holders) {
    holder.tid = *rc::gen::resize(100, rc::gen::inRange<int64_t>(1, 4));
    holder.born = ts += *rc::gen::inRange<Duration>(1, kMillisecond);
    holder.died = ts += *rc::gen::inRange<Duration>(kMillisecond, kSecond);
  }
  return holders;
}

RC_GTEST_PROP(Tracker, AProgramFindsTheKernelsRowForItsTime, ()) {
  const std::vector<Holder> holders = any_holders();
  TraceBuilder builder;
  Tracker tracker(builder);
  std::vector<ThreadId> rows;
  for (const Holder& holder : holders) {
    rows.push_back(tracker.add_child(holder.tid, holder.born, {}));
    RC_ASSERT(tracker.thread(holder.tid) == rows.back());
    if (*rc::gen::arbitrary<bool>()) tracker.release(holder.tid, holder.died);
  }
  RC_ASSERT(std::set(rows.begin(), rows.end()).size() == holders.size());
  const ProcessId process = builder.add(Process{.pid = 1});
  for (size_t index = 0; index < holders.size(); ++index) {
    RC_ASSERT(tracker.claim(process, holders[index].tid, holders[index].seen()) == rows[index]);
  }
}

RC_GTEST_PROP(Tracker, TheKernelFindsAProgramsRowForItsTime, ()) {
  const std::vector<Holder> holders = any_holders();
  TraceBuilder builder;
  Tracker tracker(builder);
  std::vector<ThreadId> announced;
  for (const Holder& holder : holders) {
    tracker.foresee_birth(holder.tid, holder.born);
    announced.push_back(*rc::gen::arbitrary<bool>() ? builder.add_thread({.tid = holder.tid})
                                                    : ThreadId());
    if (announced.back()) tracker.announce(announced.back(), holder.seen());
  }
  for (size_t index = 0; index < holders.size(); ++index) {
    const ThreadId row = tracker.add_child(holders[index].tid, holders[index].born, {});
    RC_ASSERT((announced[index] ? row == announced[index] : builder[row].kernel_only));
  }
  RC_ASSERT(builder.table<Thread>().size() == holders.size());
}

TEST(Tracker, RowsWithNoEventsAreTakenInTheirOrder) {
  TraceBuilder builder;
  Tracker tracker(builder);
  for (int count = 0; count < 3; ++count) tracker.announce(builder.add_thread({.tid = 7}), {});
  for (int row = 0; row < 3; ++row) {
    EXPECT_EQ(tracker.add_child(7, Timestamp(row * kSecond), {}), ThreadId(row));
  }
}

TEST(Tracker, AThreadOfAnotherProcessOrTimeIsNotClaimed) {
  TraceBuilder builder;
  Tracker tracker(builder);
  const ProcessId first = builder.add(Process{.pid = 1});
  const ProcessId second = builder.add(Process{.pid = 2});
  const ThreadId thread = tracker.add_child(7, Timestamp(kSecond), {});
  tracker.release(7, Timestamp(3 * kSecond));
  EXPECT_FALSE(tracker.claim(first, 7, Timestamp(0)));
  EXPECT_FALSE(tracker.claim(first, 7, Timestamp(4 * kSecond)));
  EXPECT_EQ(tracker.claim(first, 7, Timestamp(2 * kSecond)), thread);
  EXPECT_FALSE(tracker.claim(second, 7, Timestamp(2 * kSecond)));
}

TEST(Tracker, TwoWitnessesOfOneStartShareARowAndOneWitnessOfTwoDoesNot) {
  TraceBuilder builder;
  Tracker tracker(builder);
  const int proc = 0;
  const int forks = 0;
  const ProcessId first = tracker.process_started_at(&proc, 7, Timestamp(0), {});
  const ProcessId second = tracker.process_started_at(&proc, 7, Timestamp(50 * kMillisecond), {});
  EXPECT_NE(first, second);
  EXPECT_EQ(tracker.process_started_at(&forks, 7, Timestamp(45 * kMillisecond), {}), second);
  EXPECT_EQ(tracker.process_started_at(&forks, 7, Timestamp(kMillisecond), {}), first);
}

}  // namespace
}  // namespace weft::test
