#include "analysis/explain/path/element_waits.h"

#include "analysis/explain/path/threads.h"
#include "analysis/explain/pipelines/stated.h"

namespace weft::explain {
namespace {

/// The last slice that began in one of the frame's turns, on `thread` and before now.
SliceId last_slice_for_frame(const Trail& trail, ThreadId thread) {
  const Index& index = trail.index;
  const WorkList ended = index.work_of(trail.unit).ended_by(trail.now());
  for (const Work& work : std::views::reverse(ended) | std::views::take(kNearestWork)) {
    if (!work.turn || index.units.turns[work.turn].thread != thread) continue;
    const auto begun = index.slices.before(index.track_of(thread).index(), work.end);
    if (begun.empty() || index.trace.slices[begun.back()].ts < index.units.turns[work.turn].ts)
      continue;
    SliceId slice = begun.back();
    while (!index.elements.has(slice) && index.trace.slices[slice].parent_id)
      slice = index.trace.slices[slice].parent_id;
    return slice;
  }
  return {};
}

/// The thread's last turn since `floor` that was for a later frame of the stream.
TurnId last_turn_of_later_frame(const Trail& trail, Timestamp floor, ThreadId thread) {
  const Index& index = trail.index;
  for (const TurnId id : std::views::reverse(index.turns.before(thread.index(), trail.now())) |
                             std::views::take(Index::kLargestPool)) {
    if (index.turns.end_of(id) <= floor) break;
    if (index.is_ahead(trail.unit, index.units.turns[id].unit)) return id;
  }
  return {};
}

/// If the thread is in a queue at `ts`: of the threads that its frame goes on to, the longest turn
/// for an earlier frame then.
TurnId turn_behind_queue(const Trail& trail, ThreadId thread, Timestamp ts) {
  const Index& index = trail.index;
  const TurnId own = index.turns.at(thread.index(), ts).id;
  if (!own || !index.elements.is_queue(index.slice_at(thread, ts).id)) return {};
  TurnId slowest;
  const WorkList all = index.work_of(index.units.turns[own].unit);
  for (const Work& work : std::views::reverse(all) | std::views::take(kNearestWork)) {
    if (work.end <= ts) break;
    const ThreadId later = work.turn ? index.units.turns[work.turn].thread : thread;
    const TurnId turn = index.turns.at(later.index(), ts).id;
    if (later == thread || !turn || !index.is_ahead(index.units.turns[turn].unit, trail.unit) ||
        index.elements.is_queue(index.slice_at(later, ts).id)) {
      continue;
    }
    if (!slowest || index.units.turns[turn].dur > index.units.turns[slowest].dur) slowest = turn;
  }
  return slowest;
}

}  // namespace

TurnId find_pacing_turn(const Trail& trail, Timestamp from, TurnId ahead) {
  constexpr int kMoments = 8;
  const Index& index = trail.index;
  if (index.elements.empty()) return ahead;
  const ThreadId thread = index.units.turns[ahead].thread;
  int held_up = 0;
  int without_room = 0;
  TurnId behind;
  for (int moment = 0; moment < kMoments; ++moment) {
    const Timestamp ts = trail.now() - (trail.now() - from) / 2 / kMoments * (2 * moment + 1);
    const SliceId slice = index.slice_at(thread, ts).id;
    // A thread with any time to spare is not what makes the queue.
    if (is_clock_wait(index.trace, slice)) return {};
    const Id<ThreadState> state = index.states.at(thread.index(), ts).id;
    const bool lacks_cpu =
        state && index.state_of(index.trace.thread_states[state]) == RunState::kRunnable;
    if (lacks_cpu || index.elements.is_queue(slice)) ++held_up;
    const TurnId turn = lacks_cpu ? TurnId() : turn_behind_queue(trail, thread, ts);
    if (!turn) continue;
    ++without_room;
    if (!behind) behind = turn;
  }
  const TurnId pacing = 2 * without_room > kMoments ? behind
                        : 2 * held_up > kMoments    ? TurnId()
                                                    : ahead;
  return pacing && index.elements.is_queue(index.stage_of(pacing).name) ? TurnId() : pacing;
}

bool add_wait_behind_clock(Trail& trail, Timestamp from, Timestamp floor, ThreadId thread) {
  const Index& index = trail.index;
  const SliceId id = index.slice_at(thread, from + (trail.now() - from + 1) / 2).id;
  if (!is_clock_wait(index.trace, id)) return false;
  const Slice wait = index.trace.slices[id];
  const bool has_states = !index.states.all(thread.index()).empty();
  MaybeTime slept_from = !has_states && wait.dur > kMillisecond ? wait.ts : MaybeTime();
  for (const Id<ThreadState> state :
       index.states.since(thread.index(), wait.ts) | std::views::take(kMostUnevenStates)) {
    const ThreadState row = index.trace.thread_states[state];
    if (row.ts >= std::min(trail.now(), wait.ts + wait.dur)) break;
    if (index.state_of(row) != RunState::kAsleep) continue;
    slept_from = row.ts;
    break;
  }
  if (!slept_from) return false;
  add_states(trail, std::max(from, *slept_from), {.thread = thread});
  trail.add(floor, {.kind = has_states ? Kind::kSleep : Kind::kSlice,
                    .thread = thread,
                    .slice = id,
                    .culprit_name = wait.name});
  return true;
}

bool add_wait_for_room(Trail& trail, Timestamp from, ThreadId thread) {
  const Index& index = trail.index;
  if (index.elements.empty()) return false;
  from = std::max(from, index.slice_at(thread, trail.now()).from);
  const TurnId behind = turn_behind_queue(trail, thread, from + (trail.now() - from + 1) / 2);
  if (behind) add_queue_at_stage(trail, from, behind, behind);
  return bool{behind};
}

bool add_time_kept(Trail& trail, Timestamp floor, ThreadId thread) {
  const Index& index = trail.index;
  if (index.elements.empty() || trail.now() <= floor) return false;
  const SliceId element = last_slice_for_frame(trail, thread);
  if (!index.elements.has(element) || index.elements.is_queue(element)) return false;
  const Timestamp entered = index.slices.end_of(element);
  const TurnId later = last_turn_of_later_frame(trail, entered, thread);
  if (!later) return false;
  trail.add(std::max(entered, floor), {.kind = Kind::kQueue,
                                       .thread = thread,
                                       .slice = element,
                                       .culprit_name = index.trace.slices[element].name});
  // It is kept for longer if the frame that it waits for is late.
  trail.suspect_frame(index.units.turns[later].unit, {{thread}, index.turns.end_of(later)},
                      entered);
  return true;
}

}  // namespace weft::explain
