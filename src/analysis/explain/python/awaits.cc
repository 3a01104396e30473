#include "analysis/explain/python/awaits.h"

#include <map>

#include "analysis/explain/path/cpus.h"
#include "analysis/explain/python/waits.h"
#include "trace/query/coverage.h"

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

bool is_timer(const Stacks& stacks, CallsiteId stack) {
  return stacks.python.library_of(stack) == "asyncio" && stacks.name_of(stack) == "sleep";
}

/// The earliest that a coroutine can have been ready, if it went on at `resumed`.
Timestamp earliest_ready(std::span<const Timestamp> polls, Timestamp resumed) {
  const size_t before = std::ranges::upper_bound(polls, resumed) - polls.begin();
  return before >= kRoundsToResume ? polls[before - kRoundsToResume] : kMinTimestamp;
}

/// For a loop that states no polls. A coroutine runs once a round, so if some frame ran more often
/// at the end of the `busy` time than it takes rounds to resume one, this returns since when.
Timestamp begin_of_last_rounds(const Index& index, ThreadId loop, Interval busy) {
  std::map<UnitId, size_t> stretches;
  for (const TurnId id : std::views::reverse(index.turns.before(loop.index(), busy.to)) |
                             std::views::take(kMostIdleStates)) {
    const Turn turn = index.units.turns[id];
    if (turn.ts < busy.from) break;
    if (++stretches[turn.unit] > kRoundsToResume) return turn.ts;
  }
  return busy.from;
}

Timestamp middle_of(Interval wait) { return wait.from + wait.length() / 2; }

/// The time around the middle of the wait in which the loop neither slept nor polled.
Interval find_middle_round(Interval wait, std::span<const ThreadState> sleeps,
                           std::span<const Timestamp> polls) {
  Interval round = wait;
  const auto cut_at = [&](Timestamp from, Timestamp to) {
    if (from <= middle_of(wait)) round.from = std::max(round.from, to);
    if (to > middle_of(wait)) round.to = std::min(round.to, from);
  };
  for (const ThreadState& sleep : sleeps) cut_at(sleep.ts, sleep.ts + sleep.dur);
  const auto next = std::ranges::upper_bound(polls, middle_of(wait));
  if (next != polls.begin()) cut_at(next[-1], next[-1]);
  if (next != polls.end()) cut_at(*next, *next);
  return round;
}

/// The longest turn, slice or blocking call that began in the wait, and lasts over its middle. The
/// loop cannot have gone round in that.
Interval find_middle_work(const Index& index, ThreadId loop, Interval wait) {
  Interval longest{wait.from, wait.from};
  const auto consider = [&](const auto& row) {
    const Interval work = Interval{row.ts, row.ts + row.dur}.clipped_to(wait);
    if (row.ts >= wait.from && work.length() > longest.length()) longest = work;
  };
  const Timestamp middle = middle_of(wait);
  if (const TurnId id = index.turns.at(loop.index(), middle).id) consider(index.units.turns[id]);
  if (const SliceId id = index.place_at(loop, middle).id) consider(index.trace.slices[id]);
  if (const Id<ThreadState> id = index.states.at(loop.index(), middle).id) {
    const ThreadState row = index.trace.thread_states[id];
    if (index.state_of(row) != RunState::kRunning && !is_idle(index, row)) consider(row);
  }
  return longest;
}

}  // namespace

bool is_await(const Index& index, const Edge& hand_over) {
  const ThreadId thread = hand_over.to.lane.thread;
  if (!index.runs_python(thread) || !hand_over.from.lane.thread) return false;
  const Unit unit = index.units[hand_over.unit];
  return unit.frame && unit.begin_thread == thread && hand_over.from.ts > unit.begin();
}

std::vector<AwaitPart> divide_await(const Index& index, const Edge& hand_over) {
  using enum AwaitPart::Kind;
  const ThreadId loop = hand_over.to.lane.thread;
  const Interval wait{hand_over.from.ts, hand_over.to.ts};
  const std::vector<ThreadState> sleeps = find_idle_times(index, loop, wait.from, wait.to);
  const Timestamp woke = sleeps.empty() ? wait.from : sleeps.front().ts + sleeps.front().dur;
  if (!sleeps.empty()) {
    if (const Edge wake_up = find_wake_up(index, hand_over, sleeps.front()); wake_up.from.lane)
      return {{woke, kLoopBusy}, {wait.from, kOtherThread, wake_up}};
  }

  const std::span<const Timestamp> polls = index.loop_polls[loop.index()];
  // The stretch that follows may be of a task beside the one that sets the frame's time.
  const AwaitPlace* const place = find_place_before(index, hand_over.unit, wait.to);
  Timestamp ready;
  Interval stuck = find_middle_round(wait, sleeps, polls);
  if (!polls.empty()) {
    ready = earliest_ready(polls, place != nullptr ? place->end : wait.to);
  } else {
    // A loop that does not sleep before the await either is just loaded, and may go round quickly.
    const bool is_loaded =
        sleeps.empty() &&
        find_idle_times(index, loop, wait.from - wait.length(), wait.from).empty();
    ready = is_loaded ? wait.to : begin_of_last_rounds(index, loop, {woke, wait.to});
    if (is_loaded || begin_of_last_rounds(index, loop, stuck) > stuck.from)
      stuck = find_middle_work(index, loop, wait);
  }
  // The coroutine may be waiting for other tasks, which a loop that is stuck holds up too. But it
  // holds up no timer that is known to have been due later.
  const bool was_pending = !polls.empty() || stuck.to < woke;
  if (stuck.length() <= wait.length() / 2 ||
      (was_pending && place != nullptr && is_timer(index.stacks, place->stack)))
    stuck = {wait.from, wait.from};

  std::vector<AwaitPart> parts = {{std::max(ready, woke), kLoopBusy}};
  const auto add_around_stuck = [&](Timestamp from, AwaitPart::Kind kind) {
    parts.insert(
        parts.end(),
        {{std::max(from, stuck.to), kind}, {std::max(from, stuck.from), kLoopBusy}, {from, kind}});
  };
  add_around_stuck(woke, polls.empty() ? kUnknown : kUnseen);
  add_around_stuck(wait.from, kUnseen);
  return parts;
}

void add_awaiting(Trail& trail, Timestamp from, const Edge& hand_over) {
  const Index& index = trail.index;
  if (from >= trail.now()) return;
  const ThreadId loop = hand_over.to.lane.thread;
  const Id<ThreadState> id = index.states.at(loop.index(), trail.now()).id;
  const ThreadState row = id ? index.trace.thread_states[id] : ThreadState();
  const bool was_idle = id && is_idle(index, row);
  // Without a stack, it may have been another task that slept.
  const Evidence of_sleep = index.stacks.blocked_in(row) ? Evidence::kKernel : Evidence::kInferred;
  const bool was_polling = !was_idle && !index.loop_polls[loop.index()].empty();
  trail.add(from, {.kind = Kind::kSleep,
                   .evidence = was_polling ? Evidence::kRecorded : of_sleep,
                   .suspension = Suspension::kAwaiting,
                   .thread = loop,
                   .culprit_name = index.units[trail.unit].stream});
  if (was_idle) suspect_sudden_hog(trail, row);
}

}  // namespace weft::explain
