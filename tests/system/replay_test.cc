// Thread states, from switches and wake-ups.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <map>
#include <set>

#include "support/open_builder.h"
#include "trace/scheduler_replay.h"

namespace weft::test {
namespace {

struct Machine : OpenBuilder {
  ThreadId thread(std::string_view name) { return add_thread({.name = text(name)}); }
  void change(int64_t ts, uint32_t cpu, std::string_view state, ThreadId next) {
    replay.add_switch(Timestamp(ts), cpu, {text(state), {}, SchedulerReplay::Holder{next}});
  }
  void wake(int ts, ThreadId woken, ThreadId waker) {
    replay.add_wake(Timestamp(ts), 1, {woken, WakeSource::kThread, waker});
  }

  /// As "10-20 R by b", with a "?" if incomplete.
  std::string states_of(ThreadId thread, int end) {
    replay.stop(Timestamp(end));
    const Trace& rows = trace();
    std::string text;
    for (const ThreadState row : rows.thread_states.rows()) {
      if (row.utid != thread) continue;
      text +=
          fmt::format("{}{}-{} {}{}", text.empty() ? "" : ", ", row.ts.ns(), row.ts.ns() + row.dur,
                      rows.strings[row.state], row.incomplete ? "?" : "");
      if (row.waker_utid)
        text += fmt::format(" by {}", rows.strings[rows.threads[row.waker_utid].name]);
    }
    return text;
  }

  SchedulerReplay replay{*this};
  ThreadId a = thread("a");
  ThreadId b = thread("b");
};

TEST(Replay, AThreadGoesThroughItsStatesAndEndsAtItsDeath) {
  Machine machine;
  machine.replay.find_running({}, 0, {machine.a});
  machine.change(10, 0, "D", {});
  machine.wake(20, machine.a, machine.b);
  machine.change(30, 0, "R", machine.a);
  machine.change(40, 0, "R+", {});
  machine.wake(45, machine.a, machine.b);
  machine.change(50, 0, "R", machine.a);
  machine.change(60, 0, "X", {});
  EXPECT_EQ(machine.states_of(machine.a, 99),
            "0-10 Running?, 10-20 D, 20-30 R by b, 30-40 Running, 40-50 R+, 50-60 Running");
}

TEST(Replay, AWakeBeforeTheSleepCountsOnlyIfNoOtherComes) {
  Machine machine;
  machine.change(0, 0, "R", machine.a);
  machine.wake(9, machine.a, machine.b);
  machine.change(10, 0, "S", {});
  machine.change(20, 0, "R", machine.a);
  machine.wake(25, machine.a, machine.a);
  machine.change(30, 0, "S", {});
  machine.wake(40, machine.a, machine.b);
  machine.change(50, 0, "R", machine.a);
  EXPECT_EQ(machine.states_of(machine.a, 99),
            "0-10 Running, 10-11 S, 11-20 R by b, 20-30 Running, 30-40 S, 40-50 R by b, "
            "50-99 Running?");
}

TEST(Replay, AThreadIsNeverOnTwoCpus) {
  Machine machine;
  machine.change(0, 0, "R", machine.a);
  machine.change(10, 1, "R", machine.a);
  EXPECT_EQ(machine.states_of(machine.a, 20), "0-10 Running?, 10-20 Running?");
  const Trace trace = std::move(machine).finish();
  EXPECT_EQ(trace.strings[trace.stats[Id<Stat>(0)].name], "switch_missing");
}

/// A simulated kernel, one event each 10 ns, which remembers what was true.
class Simulation {
 public:
  explicit Simulation(bool loses) {
    for (int count = 0; count < 3; ++count) threads_.push_back(machine_.thread("other"));
    for (const ThreadId thread : threads_) states_[thread] = "S";
    for (Timestamp ts; ts < kEnd; ts += 10) {
      const auto cpu = *rc::gen::resize(100, rc::gen::inRange<uint32_t>(0, kCpus));
      const int dice = *rc::gen::resize(100, rc::gen::inRange(0, 20));
      if (dice == 0 && loses && ts >= lost_until_[cpu]) {
        lost_until_[cpu] = ts + 95;
        machine_.replay.lose(ts, cpu, lost_until_[cpu]);
      } else if (dice != 0) {
        step(ts, cpu, *rc::gen::elementOf(threads_));
      }
      truth_.push_back(states_);
    }
    machine_.replay.stop(kEnd);
  }

  /// Fails on a row that is untrue or overlaps another. Returns the times that rows cover.
  std::set<std::pair<ThreadId, Timestamp>> check() {
    const Trace& trace = machine_.trace();
    std::set<std::pair<ThreadId, Timestamp>> covered;
    for (const ThreadState row : trace.thread_states.rows()) {
      for (Timestamp ts = row.ts; ts < row.ts + row.dur; ts += 10) {
        RC_ASSERT(truth_[static_cast<size_t>(ts.ns() / 10)][row.utid] == trace.strings[row.state]);
        RC_ASSERT(covered.emplace(row.utid, ts).second);
      }
    }
    return covered;
  }

  /// The times from each thread's first event on.
  size_t knowable() const {
    size_t count = 0;
    for (const auto& [thread, ts] : first_seen_) count += static_cast<size_t>(kEnd - ts) / 10;
    return count;
  }

 private:
  static constexpr uint32_t kCpus = 3;
  static constexpr Timestamp kEnd{2000};

  void step(Timestamp ts, uint32_t cpu, ThreadId thread) {
    const bool is_seen = ts >= lost_until_[cpu];
    const ThreadId holder = holders_[cpu];
    if (is_seen) machine_.replay.find_running(ts, cpu, {holder});
    first_seen_.try_emplace(thread, ts);
    if (states_[thread] == "S" || states_[thread] == "D") {
      states_[thread] = "R";
      if (is_seen) machine_.replay.add_wake(ts, cpu, {thread, WakeSource::kInterrupt});
      return;
    }
    const ThreadId next = states_[thread] == "Running" ? ThreadId() : thread;
    const auto state = *rc::gen::element<std::string>("S", "D", "R", "R+");
    states_[holder] = state;
    states_[next] = "Running";
    holders_[cpu] = next;
    if (is_seen) machine_.change(ts.ns(), cpu, state, next);
  }

  Machine machine_;
  std::vector<ThreadId> threads_{machine_.a, machine_.b};
  std::array<ThreadId, kCpus> holders_;
  std::array<Timestamp, kCpus> lost_until_{};
  std::map<ThreadId, std::string> states_;
  std::map<ThreadId, Timestamp> first_seen_;
  std::vector<std::map<ThreadId, std::string>> truth_;
};

TEST(Replay, WithoutLossEveryStateIsFound) {
  EXPECT_TRUE(rc::check([] {
    Simulation simulation(false);
    RC_ASSERT(simulation.check().size() == simulation.knowable());
  }));
}

TEST(Replay, WithLossNoStateIsInvented) {
  EXPECT_TRUE(rc::check([] { RC_ASSERT(!Simulation(true).check().empty()); }));
}

}  // namespace
}  // namespace weft::test
