// Joins that no wake-up or mark shows: a thread polls or spins until other work of its frame ends.
#include <cstdlib>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/graph/spells.h"
#include "analysis/explain/python/jobs.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

/// Whether a thread went on so soon after a long wait that it can hardly be chance.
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
    if (last_sleep != 0) return are_even(row.dur, last_sleep);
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

/// Kernels end all the time, so one is sure to end as a thread moves on. That says something only
/// if the engine has no more to do, and the thread does not mark its waits.
bool may_be_awaited(const Index& index, const Turn& turn, const Work& work) {
  const Task task = index.trace.tasks[work.task];
  if (task.wait_ts) return false;
  const std::span<const Id<TaskRun>> runs = index.task_runs.all(work.task.index());
  if (task.done_ts || runs.empty()) return true;
  if (!index.task_waits[turn.thread.index()].empty()) return false;
  const auto later =
      index.engine_runs.since(index.trace.task_runs[runs.back()].track_id.index(), work.end);
  const TaskId next = later.empty() ? TaskId() : index.trace.task_runs[later.front()].task_id;
  return !next || !index.works_for(next, turn.unit) ||
         submit_of(index.trace.tasks[next], kMaxTimestamp).ts >= work.end;
}

void link_if_awaited(const Index& index, const Turn& turn, const Work& work, Edges& edges) {
  if (turn.ts >= work.end) return;
  if (work.task ? !may_be_awaited(index, turn, work)
                : index.units.turns[work.turn].thread == turn.thread ||
                      index.units.turns[work.turn].stage == turn.stage) {
    return;
  }
  if (const auto edge =
          work.turn ? find_wait_for_job(index, turn, index.units.turns[work.turn]) : std::nullopt)
    return edges.push_back(*edge);
  // Waits for a stated lock look like polling, and end as the holder's work does.
  if (work.turn && !index.states.all(turn.thread.index()).empty() &&
      index.locks.waits.overlaps(turn.thread.index(), index.units.turns[work.turn].ts, work.end))
    return;
  if (!waited_for(index, turn, work)) return;
  const Timestamp aware =
      work.task ? index.trace.tasks[work.task].done_ts.value_or(work.end) : work.end;
  const Timestamp begun = work.turn ? index.units.turns[work.turn].ts
                                    : submit_of(index.trace.tasks[work.task], turn.ts).ts;
  const Timestamp in_slice = index.slice_at(turn.thread, work.end - kSpinReaction).from;
  edges.push_back({.from = end_of(index, work),
                   .to = {{turn.thread}, std::clamp(aware, work.end, turn.ts + turn.dur)},
                   .since = std::max({turn.ts, begun, in_slice}),
                   .rule = Rule::kPolling});
}

}  // namespace

void link_polling(const Index& index, Edges& edges) {
  std::vector<Turn> turns;
  for (size_t unit = 0; unit < index.units.all.size(); ++unit) {
    const WorkList all = index.work_of(UnitId(unit));
    if (all.size() < 2) continue;
    turns.clear();
    for (const Work& work : all) {
      if (work.turn) turns.push_back(index.units.turns[work.turn]);
    }
    std::span<const Turn> open = turns;
    for (const Work& work : all) {
      while (!open.empty() && open.front().ts + open.front().dur < work.end) open = open.subspan(1);
      for_each_near_the_ends(open,
                             [&](const Turn& turn) { link_if_awaited(index, turn, work, edges); });
    }
  }
}

}  // namespace weft::explain
