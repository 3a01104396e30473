#include "analysis/explain/path/arrivals.h"

#include <cstdlib>

namespace weft::explain {
namespace {

/// How soon a thread goes on once its wait is over: if it spins, and if it has to be woken.
constexpr Duration kSpinReaction = 20 * kMicrosecond;
constexpr Duration kWakeReaction = 150 * kMicrosecond;
/// A thread that polls runs for less than this between its sleeps.
constexpr Duration kLongestPoll = 100 * kMicrosecond;
/// On a busy machine, uneven spells come in runs of up to so many thread states.
constexpr int kMostUnevenStates = 32;

/// A walk may leave the thread at any wake-up, so a search of all the frame's work would be wasted.
constexpr int kJoinsAtOnce = 16;

/// The unit's work that has ended by the trail's end, the latest first.
auto ended_work(const Trail& trail) {
  return std::views::reverse(trail.index.work_of(trail.unit).ended_by(trail.now()));
}

Arrival arrival_of(const Index& index, const Work& work) {
  return {work.end, {work.turn ? index.units.turns[work.turn].thread : ThreadId(), work.task}};
}

bool is_prompt(Duration waited, Duration reaction, Duration allowed) {
  return waited >= 4 * std::abs(reaction) &&
         reaction <= std::clamp(waited / 10, allowed, 8 * allowed);
}

/// Whether the thread had been sleeping in equal spells, with next to no work between.
bool slept_evenly(const Index& index, const Turn& turn, Timestamp ts) {
  Duration last_sleep = 0;
  for (const Id<ThreadState> id :
       std::views::reverse(index.states.before(turn.thread.index(), ts)) | std::views::take(10)) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (row.ts < turn.ts || state == RunState::kInIo) return false;
    if (state == RunState::kRunning && std::min(row.dur, ts - row.ts) > kLongestPoll) return false;
    if (state != RunState::kAsleep) continue;
    if (last_sleep != 0) return row.dur / 3 < last_sleep && last_sleep / 3 < row.dur;
    last_sleep = row.dur;
  }
  return false;
}

/// A late timer or an interrupt stretches a spell now and then. That does not end the polling, as
/// long as it is a small part of the wait in that slice.
bool was_polling(const Index& index, const Turn& turn, Timestamp ts) {
  if (slept_evenly(index, turn, ts)) return true;
  const std::span<const Id<ThreadState>> states = index.states.before(turn.thread.index(), ts);
  const Timestamp since = std::max(turn.ts, index.slice_at(turn.thread, ts).from);
  for (const Id<ThreadState> id :
       std::views::reverse(states) | std::views::take(kMostUnevenStates)) {
    const ThreadState row = index.trace.thread_states[id];
    const Duration uneven = index.states.end_of(states.back()) - row.ts;
    if (index.state_of(row) == RunState::kInIo || uneven > (row.ts - since) / 4) return false;
    if (slept_evenly(index, turn, row.ts)) return true;
  }
  return false;
}

/// Whether the thread, after a while in one slice, moved on right at `ts`.
bool moved_on(const Index& index, const Turn& turn, Timestamp ts, Duration allowed) {
  // The signal may come a little before the end of the scope that gives it.
  const Timestamp probe = ts - kSpinReaction;
  const auto slice = index.slice_at(turn.thread, probe);
  Timestamp next = turn.ts + turn.dur;
  if (slice.id) next = std::min(next, index.slices.end_of(slice.id));
  if (const auto later = index.slices.since(index.track_of(turn.thread).index(), probe);
      !later.empty()) {
    next = std::min(next, index.trace.slices[later.front()].ts);
  }
  const Duration waited = ts - std::max(turn.ts, slice.from);
  return waited >= kLongestPoll && is_prompt(waited, next - ts, allowed);
}

bool waited_for(const Index& index, const Turn& turn, const Work& work) {
  const Id<ThreadState> id = index.states.at(turn.thread.index(), work.end).id;
  const Task task = work.task ? index.trace.tasks[work.task] : Task();
  // It took the result without having left the slice in which the task ended.
  const bool took_result = task.done_utid == turn.thread && task.done_ts &&
                           *task.done_ts >= work.end &&
                           index.slice_at(turn.thread, *task.done_ts).from < work.end;
  if (!id) return took_result || moved_on(index, turn, work.end, kWakeReaction);
  if (was_polling(index, turn, work.end)) return true;

  const ThreadState row = index.trace.thread_states[id];
  const RunState state = index.state_of(row);
  if (state == RunState::kRunning || state == RunState::kRunnable) {
    return (took_result && index.watched_tasks.contains(task.name)) ||
           moved_on(index, turn, work.end, kSpinReaction);
  }
  if (took_result) return true;
  // A sleep that a thread ended is explained by that thread, and one that a timer ended by itself.
  const std::optional<ThreadState> wake = index.states.after(row);
  if (work.turn && (state == RunState::kInIo || (wake && wake->woken_by != WakeSource::kUnknown))) {
    return false;
  }
  return is_prompt(work.end - row.ts, row.ts + row.dur - work.end, kWakeReaction);
}

/// A thread that looks for work after each sleep cannot have had any before its last.
Timestamp last_look(const Index& index, ThreadId thread, Timestamp ts) {
  for (const Id<ThreadState> id :
       std::views::reverse(index.states.before(thread.index(), ts)) | std::views::take(8)) {
    const ThreadState row = index.trace.thread_states[id];
    if (index.state_of(row) == RunState::kAsleep) return row.ts;
  }
  return index.states.all(thread.index()).empty() ? ts : kMinTimestamp;
}

/// A turn that is still open hands work on if it is about to end, or waits for that work. Any other
/// is a branch beside it.
Arrival last_fork(const Trail& trail, ThreadId thread, Timestamp since) {
  const Index& index = trail.index;
  const Timestamp now = trail.now();
  const TurnId taken = index.turn_for(trail.unit, thread, now + 1);
  const Timestamp taken_until = taken ? index.turns.end_of(taken) : index.units[trail.unit].end();

  Arrival fork;
  const WorkList all = index.work_of(trail.unit);
  const auto consider = [&](const Work& work) {
    const Turn turn = work.turn ? index.units.turns[work.turn] : Turn();
    if (!work.turn || turn.ts >= now || turn.thread == thread) return;
    if (taken && index.stage_number(taken) == index.stage_number(work.turn) &&
        work.end < taken_until) {
      return;
    }
    const Timestamp last_edge = std::max(turn.ts, index.slice_at(turn.thread, now).from);
    const bool is_ending = work.end - now < (now - turn.ts) / 4 && work.end - now < kWakeReaction;
    const bool waits = work.end >= taken_until && last_edge > since;
    if (!is_ending && !waits) return;
    const Timestamp ts = is_ending ? now : last_edge;
    if (ts > fork.ts) fork = {ts, {turn.thread}};
  };
  // Those about to end come first in the list, and those that wait last.
  const std::span<const Work> rest = std::span(all).subspan(all.ended_by(now).size());
  const size_t edge = std::min(rest.size(), Index::kLargestPool);
  std::ranges::for_each(rest.first(edge), consider);
  std::ranges::for_each(rest.last(std::min(edge, rest.size() - edge)), consider);
  if (!fork.place) return fork;

  const bool was_busy = index.turns.overlaps(thread.index(), fork.ts, now);
  if (!was_busy) fork.ts = std::max(fork.ts, last_look(index, thread, now));
  return fork;
}

}  // namespace

Arrival last_hand_over(const Trail& trail, ThreadId thread) {
  const Index& index = trail.index;
  const Unit unit = index.units[trail.unit];
  Arrival last{unit.ts, {unit.begin_thread}};
  for (const Work& work : ended_work(trail)) {
    if (work.end <= last.ts) break;
    if (work.task) {
      // A result that is collected later has not brought the frame here.
      const Task task = index.trace.tasks[work.task];
      if (task.wait_ts && *task.wait_ts >= trail.now()) continue;
    } else if (index.units.turns[work.turn].dur == 0 && work.end == trail.now()) {
      continue;
    }
    last = arrival_of(index, work);
    break;
  }
  const Arrival fork = last_fork(trail, thread, last.ts == unit.ts ? kMinTimestamp : last.ts);
  return fork.place && fork.ts >= last.ts ? fork : last;
}

Arrival last_of_batch(const Trail& trail, ThreadId thread, Timestamp from) {
  const Index& index = trail.index;
  const TaskId task = index.units[trail.unit].batch_task;
  if (!task || index.trace.tasks[task].submit_utid != thread ||
      index.trace.tasks[task].submit_ts.value_or(kMinTimestamp) < trail.now()) {
    return {};
  }
  Arrival last{from};
  const auto consider = [&](Timestamp ts, ThreadId source) {
    if (ts > last.ts && ts <= trail.now() && source && source != thread) last = {ts, {source}};
  };
  for (const UnitId mate : std::views::reverse(index.units.of_task[task.index()]) |
                               std::views::take(Index::kLargestPool)) {
    if (mate <= trail.unit) break;
    consider(index.units[mate].ts, index.units[mate].begin_thread);
    for (const Work& work : index.work_of(mate) | std::views::take(Index::kLargestPool)) {
      if (work.turn) consider(work.end, index.units.turns[work.turn].thread);
    }
  }
  return last;
}

Arrival last_join(const Trail& trail, TurnId turn_id, Timestamp from) {
  const Index& index = trail.index;
  const Turn turn = index.units.turns[turn_id];
  int looked_at = 0;
  for (const Work& work : ended_work(trail)) {
    if (work.end <= from) break;
    if (++looked_at > kJoinsAtOnce && work.end < trail.now()) return {work.end};
    if (work.task ? static_cast<bool>(index.trace.tasks[work.task].wait_ts)
                  : index.units.turns[work.turn].thread == turn.thread ||
                        index.stage_number(work.turn) == index.stage_number(turn_id)) {
      continue;
    }
    if (waited_for(index, turn, work)) return arrival_of(index, work);
  }
  return {};
}

}  // namespace weft::explain
