#include "analysis/explain/path/threads.h"

#include "analysis/explain/functions/known_names.h"
#include "analysis/explain/graph/spells.h"
#include "analysis/explain/path/cpus.h"
#include "analysis/explain/path/element_waits.h"
#include "analysis/explain/periods/late_wakes.h"
#include "analysis/explain/python/waits.h"

namespace weft::explain {
namespace {

void add_without_state(Trail& trail, Timestamp from, Activity activity) {
  const Index& index = trail.index;
  const ThreadId thread = activity.thread;
  if (!index.states.all(thread.index()).empty()) {
    // Its other frames have states, so this one's slices could not be compared with theirs.
    const bool is_lost = index.kernel_losses.overlaps(
        0, index.states.at(thread.index(), trail.now()).from, trail.now());
    trail.add_unknown(from, is_lost ? Doubt::kLostEvents : Doubt::kMissingData, thread);
  } else if (index.has_lost({thread}, from, trail.now())) {
    trail.add_unknown(from, Doubt::kLostEvents, thread);
  }
  activity.kind = Kind::kSlice;
  add_slices(trail, from, activity);
}

/// Whether `others`, which lead away from a sleep, come to a like one with next to no work between.
bool is_repeated(const Index& index, const ThreadState& sleep, auto others) {
  Duration worked = 0;
  for (const Id<ThreadState> id : others | std::views::take(4)) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) worked += row.dur;
    if (state == RunState::kInIo || row.waker_utid || worked > kLongestPoll) break;
    if (state == RunState::kAsleep) return are_even(row.dur, sleep.dur);
  }
  return false;
}

bool is_poll(const Index& index, const ThreadState& sleep) {
  const size_t thread = sleep.utid.index();
  return is_repeated(index, sleep, std::views::reverse(index.states.before(thread, sleep.ts))) ||
         is_repeated(index, sleep, index.states.since(thread, sleep.ts + sleep.dur));
}

/// Whether the waiter had woken the thread, from the slice in which it waits, before that blocked.
bool has_got_request(const Trail& trail, const ThreadState& blocked) {
  const Index& index = trail.index;
  const Waiter& client = *trail.waiter;
  // One that is still sending waits for room, and for no answer.
  if (is_output(index.stacks.system_call_of(client.stack))) return false;
  const Timestamp since =
      std::max(index.units[trail.unit].ts,
               client.slice ? index.trace.slices[client.slice].ts : kMinTimestamp);
  for (const Id<ThreadState> id :
       std::views::reverse(index.states.before(blocked.utid.index(), blocked.ts)) |
           std::views::take(kMostUnevenStates)) {
    const ThreadState row = index.trace.thread_states[id];
    if (row.ts < since) break;
    if (row.waker_utid == client.thread) return true;
  }
  return false;
}

/// Whether stacks show that the waiter wanted a lock or a signal, and where the thread that was to
/// give it blocked. One that waits for a pipe or a socket is better named by its own call.
bool shows_both_sides(const Trail& trail, ThreadId thread) {
  const Stacks& stacks = trail.index.stacks;
  return trail.waiter->stack && stacks.blocked_at(thread, trail.now()) &&
         stacks.system_call_of(trail.waiter->stack).starts_with("futex");
}

/// A thread that has had to give up the GIL sleeps until the next has taken it, and only then
/// begins to wait for it. What makes that sleep long is that one of the two lacks a CPU.
bool is_giving_way(const Index& index, const ThreadState& sleep) {
  return !index.sees_all_threads && !index.locks.waits.all(sleep.utid.index()).empty() &&
         !index.locks.wait_around(sleep) && is_lock_wait(index, sleep);
}

/// Takes a sleep, from `from` on, for a wait for the CPU on which the thread ran next, if it did.
bool add_sleep_as_waking(Trail& trail, Timestamp from, const ThreadState& sleep) {
  const std::optional<ThreadState> run = trail.index.states.after(sleep);
  if (!run || !run->cpu || trail.index.state_of(sleep) != RunState::kAsleep) return false;
  if (run->ts - from > kLongestIdleWait) {
    add_unseen_wait_for_cpu(
        trail, from, {.ts = from, .dur = run->ts - from, .utid = sleep.utid, .cpu = run->cpu});
  } else {
    trail.add(from, {.kind = Kind::kWakeup,
                     .evidence = Evidence::kInferred,
                     .thread = sleep.utid,
                     .cpu = run->cpu});
  }
  return true;
}

/// A wait that no edge explains.
void add_blocked(Trail& trail, Timestamp from, Activity activity, const ThreadState& row) {
  const Index& index = trail.index;
  const bool is_io = index.state_of(row) == RunState::kInIo;
  if (!is_io && index.has_lost({activity.thread}, from, trail.now()))
    return trail.add_unknown(from, Doubt::kLostEvents, activity.thread);
  if (is_giving_way(index, row) && add_sleep_as_waking(trail, from, row)) return;

  // A thread with no slices, asleep, says less than the slice that was waiting for it. But a server
  // that has the request is late by its own doing, and a coroutine's thread is not where it waits.
  const Waiter* const waiter = trail.waiter;
  const bool is_serving = !is_io && waiter != nullptr && has_got_request(trail, row);
  while (!is_serving && trail.waiter != nullptr && !trail.waiter->is_awaiting &&
         index.trace.threads[activity.thread].kernel_only &&
         !shows_both_sides(trail, activity.thread)) {
    activity.thread = trail.waiter->thread;
    trail.waiter = trail.waiter->next;
  }
  activity.kind = is_io ? Kind::kIo : Kind::kSleep;
  // A thread that polls is waiting for something, which may be the true cause.
  activity.evidence = !is_io && is_poll(index, row) ? Evidence::kInferred : Evidence::kKernel;
  // It may have been woken long before it ran, or have asked to wake as the frame began.
  const Unit unit = index.units[trail.unit];
  const bool may_be_late =
      !index.sees_all_threads || (activity.thread == unit.begin_thread && row.ts < unit.ts &&
                                  (row.utid == activity.thread || trail.now() <= unit.begin()));
  // But a Python thread that others wait for has been seen to block, if it has a stack.
  const bool was_seen = (waiter != nullptr || activity.suspension == Suspension::kReady) &&
                        index.stacks.python.innermost(index.stacks.blocked_in(row));
  if (const auto slice = index.place_at(activity.thread, trail.now());
      may_be_late && !was_seen && !is_io && !activity.is_own && !slice.id && slice.from <= from) {
    trail.add_unknown(from, Doubt::kMissingData, activity.thread);
  }
  add_slices(trail, from, activity);
  if (!activity.is_own) {
    suspect_unseen_wait(trail, row);
  } else if (index.runs_python(row.utid)) {
    suspect_sudden_hog(trail, row);
  }
  trail.waiter = waiter;
}

Moment end_of_turn(const Index& index, TurnId turn) {
  return {{index.units.turns[turn].thread}, index.turns.end_of(turn)};
}

/// In a pool, the worker that is stuck makes the queue at the others.
void suspect_pool(Trail& trail, TurnId turn) {
  const Index& index = trail.index;
  const Step step = trail.last();
  for (const ThreadId worker : index.stage_of(turn).threads) {
    const auto turns = index.turns.before(worker.index(), step.ts + step.dur);
    if (worker == step.activity.thread || turns.empty()) continue;
    const UnitId other = index.units.turns[turns.back()].unit;
    if (index.turns.end_of(turns.back()) > step.ts && index.is_ahead(other, trail.unit))
      trail.suspect_frame(other, end_of_turn(index, turns.back()));
  }
}

}  // namespace

void add_states(Trail& trail, Timestamp from, const Activity& work) {
  const Index& index = trail.index;
  while (trail.now() > from) {
    const auto found = index.states.at(work.thread.index(), trail.now());
    const Timestamp since = std::max(from, found.from);
    const ThreadState row = found.id ? index.trace.thread_states[found.id] : ThreadState();
    if (!found.id) {
      if (!add_wait_for_room(trail, since, work.thread)) add_without_state(trail, since, work);
    } else if (const RunState state = index.state_of(row); state == RunState::kRunning) {
      Activity running = work;
      running.kind = Kind::kCompute;
      running.evidence = Evidence::kKernel;
      add_running(trail, since, row.cpu, running);
    } else if (state == RunState::kRunnable) {
      add_wait_for_cpu(trail, since, row);
    } else if (!add_late_wake(trail, since, row) && !add_wait_for_room(trail, since, work.thread)) {
      add_blocked(trail, since, work, row);
    }
  }
}

void add_waking(Trail& trail, Timestamp from, const Activity& work) {
  const Index& index = trail.index;
  while (trail.now() > from && !index.sees_all_threads) {
    const auto found = index.states.at(work.thread.index(), trail.now());
    const Timestamp since = std::max(from, found.from);
    if (!found.id || !add_sleep_as_waking(trail, since, index.trace.thread_states[found.id]))
      add_states(trail, since, work);
  }
  add_states(trail, from, work);
}

void add_queue_at_stage(Trail& trail, Timestamp from, TurnId id, TurnId pacing) {
  const Index& index = trail.index;
  const Turn turn = index.units.turns[id];
  const StringId stage = index.stage_of(pacing).name;
  const ThreadId thread = index.units.turns[pacing].thread;
  const UnitId ahead = index.is_ahead(turn.unit, trail.unit) ? turn.unit : UnitId();
  trail.add(from, {.kind = Kind::kQueue,
                   .thread = thread,
                   .culprit_name = stage,
                   .culprit_thread = stage ? ThreadId() : thread,
                   .for_unit = ahead});
  // Of another stream's delays, only those count that came while this frame waited.
  if (!ahead) return trail.suspect_frame(turn.unit, end_of_turn(index, id), trail.last().ts);
  trail.suspect_frame(ahead, end_of_turn(index, id));
  suspect_pool(trail, id);
}

}  // namespace weft::explain
