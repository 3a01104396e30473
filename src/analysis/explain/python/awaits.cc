#include "analysis/explain/python/awaits.h"

#include "analysis/explain/path/cpus.h"
#include "analysis/explain/python/waits.h"

namespace weft::explain {
namespace {

/// A task that blocks the loop sleeps too, but elsewhere. A sleep with no stack was short.
bool is_idle(const Index& index, const ThreadState& row) {
  if (index.state_of(row) != RunState::kAsleep || row.dur < kLongestPoll ||
      index.locks.wait_around(row) || index.turns.at(row.utid.index(), row.ts + 1).id)
    return false;
  const CallsiteId stack = index.stacks.blocked_in(row);
  return !stack || waits_for_events(index.stacks, stack);
}

/// The loop's last sleeps in that time, the latest first.
std::vector<ThreadState> find_idle_times(const Index& index, ThreadId loop, Timestamp from,
                                         Timestamp to) {
  std::vector<ThreadState> sleeps;
  for (const Id<ThreadState> id : std::views::reverse(index.states.before(loop.index(), to)) |
                                      std::views::take(kMostIdleStates)) {
    const ThreadState row = index.trace.thread_states[id];
    if (row.ts + row.dur <= from) break;
    if (is_idle(index, row)) sleeps.push_back(row);
  }
  return sleeps;
}

/// From the thread that ended the loop's last sleep, if the loop had nothing else to do then.
Edge find_wake_up(const Index& index, const Edge& await, const ThreadState& last_sleep) {
  const ThreadId loop = await.to.lane.thread;
  const std::optional<ThreadState> wake = index.states.after(last_sleep);
  if (!wake || !wake->waker_utid || wake->waker_utid == loop ||
      await.to.ts - wake->ts > kLoopReaction ||
      index.turns.overlaps(loop.index(), wake->ts, await.to.ts))
    return {};
  return {.from = {{wake->waker_utid}, wake->ts},
          .to = await.to,
          .since = await.from.ts,
          .unit = await.unit,
          .rule = wake->woken_by == WakeSource::kInterrupt ? Rule::kSocket : Rule::kWakeUp};
}

}  // namespace

bool is_await(const Index& index, const Edge& hand_over) {
  const ThreadId thread = hand_over.to.lane.thread;
  if (!index.runs_python(thread) || !hand_over.from.lane.thread) return false;
  const Unit unit = index.units[hand_over.unit];
  return unit.frame && unit.begin_thread == thread && hand_over.from.ts > unit.begin();
}

bool has_idled(const Index& index, ThreadId loop, Timestamp from, Timestamp to) {
  return !find_idle_times(index, loop, from, to).empty();
}

std::vector<AwaitPart> divide_await(const Index& index, const Edge& hand_over) {
  using enum AwaitPart::Kind;
  const Timestamp since = hand_over.from.ts;
  const std::vector<ThreadState> sleeps =
      find_idle_times(index, hand_over.to.lane.thread, since, hand_over.to.ts);
  if (sleeps.empty()) return {{since, kLoopBusy}};
  std::vector<AwaitPart> parts = {{sleeps.front().ts + sleeps.front().dur, kLoopBusy}};
  if (const Edge wake_up = find_wake_up(index, hand_over, sleeps.front()); wake_up.from.lane) {
    parts.push_back({since, kOtherThread, wake_up});
    return parts;
  }
  // The coroutine may be waiting for other tasks, which a loop that is stuck holds up too.
  for (size_t i = 0; i < sleeps.size(); ++i) {
    const Timestamp busy = i + 1 < sleeps.size() ? sleeps[i + 1].ts + sleeps[i + 1].dur : since;
    if (sleeps[i].ts - busy <= (hand_over.to.ts - since) / 2) continue;
    parts.push_back({sleeps[i].ts, kUnseen});
    parts.push_back({busy, kLoopBusy});
  }
  parts.push_back({since, kUnseen});
  return parts;
}

void add_awaiting(Trail& trail, Timestamp from, const Edge& hand_over) {
  const Index& index = trail.index;
  if (from >= trail.now()) return;
  const ThreadId loop = hand_over.to.lane.thread;
  const Id<ThreadState> id = index.states.at(loop.index(), trail.now()).id;
  const ThreadState sleep = id ? index.trace.thread_states[id] : ThreadState();
  // Without a stack, it may have been another task that slept.
  trail.add(from,
            {.kind = Kind::kSleep,
             .evidence = index.stacks.blocked_in(sleep) ? Evidence::kKernel : Evidence::kInferred,
             .suspension = Suspension::kAwaiting,
             .thread = loop,
             .culprit_name = index.units[trail.unit].stream});
  if (id) suspect_sudden_hog(trail, sleep);
}

}  // namespace weft::explain
