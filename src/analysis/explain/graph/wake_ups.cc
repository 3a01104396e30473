// The waits that the kernel's events show.
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

using States = std::span<const Id<ThreadState>>;

/// A lock such as Python's GIL is taken by waits that time out and begin again, and only the last
/// of them has a waker. Returns the start of the first, given the states up to the last.
Timestamp start_of_timed_waits(const Index& index, States states, ThreadId waker) {
  const ThreadState last = index.trace.thread_states[states.back()];
  Timestamp since = last.ts;
  Duration spell = 0;
  int spells = 0;
  Duration worked = 0;
  Timestamp floor = kMinTimestamp;
  for (const Id<ThreadState> id : std::views::reverse(states.first(states.size() - 1))) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) worked += row.dur;
    if (row.waker_utid || state == RunState::kInIo || worked > kLongestPoll) break;
    if (state != RunState::kAsleep) continue;
    if (spells == 0) {
      // One wait is within one slice, and one turn.
      const Timestamp end = last.ts + last.dur;
      floor = std::max(index.slice_at(last.utid, end).from,
                       index.turns.at(last.utid.index(), end).from);
    }
    // The last wait was cut short, and the others are alike, but for late timers.
    const bool fits =
        spells == 0 ? last.dur / 2 < row.dur : row.dur / 3 < spell && spell / 3 < row.dur;
    if (!fits || row.ts < floor) break;
    since = row.ts;
    spell = row.dur;
    worked = 0;
    ++spells;
  }
  if (spells != 1) return since;
  // One spell may be a sleep for its own sake. It was a wait if the waker was busy all through it.
  const StateTimes times = index.states.times_between(waker, since, since + spell);
  const Duration busy = times[RunState::kRunning] + times[RunState::kRunnable];
  return busy >= spell - spell / 10 ? since : last.ts;
}

void link_thread_start(const Index& index, ThreadId id, States states, Edges& edges) {
  const Thread thread = index.trace.threads[id];
  if (!thread.parent_utid || !thread.start_ts || states.empty()) return;
  const Timestamp first = index.trace.thread_states[states.front()].ts;
  edges.push_back({.from = {{thread.parent_utid}, first},
                   .to = {{id}, first},
                   .since = kMinTimestamp,
                   .rule = Rule::kThreadStart});
}

}  // namespace

void link_wake_ups(const Index& index, Edges& edges) {
  const Table<ThreadState>& table = index.trace.thread_states;
  for (const ThreadId thread : index.trace.threads.ids()) {
    const States states = index.states.all(thread.index());
    link_thread_start(index, thread, states, edges);
    for (size_t i = 1; i < states.size(); ++i) {
      const ThreadId waker = table[states[i]].waker_utid;
      if (!waker || waker == thread) continue;
      const ThreadState wake = table[states[i]];
      const ThreadState sleep = table[states[i - 1]];
      // Whoever ends a wait for the disk only brings the news.
      if (index.state_of(sleep) != RunState::kAsleep || sleep.ts + sleep.dur != wake.ts) continue;

      const Timestamp since = start_of_timed_waits(index, states.first(i), waker);
      const Rule rule = since < sleep.ts                          ? Rule::kTimedWaits
                        : wake.woken_by == WakeSource::kInterrupt ? Rule::kSocket
                                                                  : Rule::kWakeUp;
      edges.push_back(
          {.from = {{waker}, wake.ts}, .to = {{thread}, wake.ts}, .since = since, .rule = rule});
    }
  }
}

}  // namespace weft::explain
