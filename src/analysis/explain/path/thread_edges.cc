// The walk along a thread: hand-overs, wake-ups, locks and awaits.
#include "analysis/explain/path/element_waits.h"
#include "analysis/explain/path/path_finder.h"
#include "analysis/explain/path/tasks.h"
#include "analysis/explain/path/threads.h"
#include "analysis/explain/python/awaits.h"

namespace weft::explain {

Lane PathFinder::along_thread(ThreadId thread, Timestamp floor) {
  if (const TurnId turn = index_.turn_for(trail_.unit, thread, trail_.now())) {
    trail_.note_own_work(index_.track_of(thread));
    return through_waits({.is_own = true, .thread = thread},
                         std::max(floor, index_.units.turns[turn].ts));
  }
  const auto [edge, batch] = find_hand_over(thread);
  if (edge != nullptr && add_time_kept(trail_, floor, thread)) return {thread};
  if (edge != nullptr) floor = std::max(floor, edge->from.ts);
  // The true hand-over may be among the lost events.
  if (index_.has_lost({thread}, floor, trail_.now()))
    trail_.add_unknown(floor, Doubt::kLostEvents, thread);

  if (edge != nullptr && is_await(index_, *edge)) return through_await(*edge, floor);
  const TaskId task = edge != nullptr ? edge->from.lane.task : TaskId();
  if (task && !trace_.tasks[task].wait_ts &&
      !index_.turns.overlaps(thread.index(), floor, trail_.now())) {
    const Timestamp done = trace_.tasks[task].done_ts.value_or(trail_.now());
    if (const Lane own = between_turns(thread, std::max(floor, done), true)) return own;
    add_completion(trail_, floor, task, thread);
  }
  const bool has_arrived = edge != nullptr || thread == index_.units[trail_.unit].begin_thread;
  const Timestamp complete = batch != nullptr ? std::max(floor, batch->from.ts) : floor;
  Lane own = between_turns(thread, complete, has_arrived);
  if (!own && batch != nullptr) own = cross_to_thread(*batch, floor);
  if (own || edge == nullptr) return own;
  rest_on(*edge);
  return edge->from.lane;
}

PathFinder::HandOver PathFinder::find_hand_over(ThreadId thread) const {
  const std::span<const Edge> all = graph_.hand_overs(trail_.unit);
  HandOver found;
  const Edge* first = nullptr;
  for (const Edge& edge : all.subspan(edges_until(all, trail_.now() - 1).size()) |
                              std::views::take(Index::kLargestPool)) {
    if (edge.to.lane.thread != thread) continue;
    if (first == nullptr) first = &edge;
    if (edge.to.ts != first->to.ts || edge.from.ts > trail_.now()) break;
    (edge.rule == Rule::kBatch ? found.batch : found.frame) = &edge;
  }
  return found;
}

Lane PathFinder::between_turns(ThreadId thread, Timestamp floor, bool has_arrived) {
  bool is_held_up = false;
  while (trail_.now() > floor) {
    if (index_.turn_for(trail_.unit, thread, trail_.now())) return {thread};
    const auto turn = index_.turns.at(thread.index(), trail_.now());
    const Timestamp since = std::max(floor, turn.from);
    const UnitId other = turn.id ? index_.units.turns[turn.id].unit : UnitId();
    const bool is_same_stream =
        other && index_.units[other].stream == index_.units[trail_.unit].stream;
    const Timestamp queued = has_arrived ? floor : since;
    TurnId pacing;
    if (!is_held_up && index_.is_ahead(other, trail_.unit)) {
      pacing = find_pacing_turn(trail_, queued, turn.id);
      is_held_up = !pacing;
    }

    if (pacing) {
      // All that went before is on that frame's path.
      add_queue_at_stage(trail_, queued, turn.id, pacing);
    } else if (is_held_up && !other && add_wait_behind_clock(trail_, since, queued, thread)) {
      continue;
    } else if (other && !is_same_stream && has_arrived) {
      add_queue_at_stage(trail_, since, turn.id, turn.id);
    } else if (const Lane own =
                   through_waits({.thread = thread, .for_unit = is_same_stream ? other : UnitId()},
                                 since, has_arrived ? floor : kMaxTimestamp)) {
      return own;
    }
  }
  return {};
}

std::span<const Edge> PathFinder::waits_of(ThreadId thread) const {
  const std::span<const Edge> all = graph_.into({thread});
  const std::span<const Edge> ended = edges_until(all, trail_.now());
  const Edge* next = ended.size() < all.size() ? &all[ended.size()] : nullptr;
  const bool is_waiting = next != nullptr && next->since < trail_.now() &&
                          next->rule != Rule::kPolling && next->rule != Rule::kFlow;
  return is_waiting ? edges_until(all, next->to.ts) : ended;
}

Lane PathFinder::through_waits(const Activity& work, Timestamp floor, Timestamp arrived) {
  std::span<const Edge> edges = waits_of(work.thread);
  while (!edges.empty() && edges.back().to.ts > floor && trail_.now() > floor) {
    const Edge& edge = edges.back();
    edges = edges.first(edges.size() - 1);
    // A wait for a task that has finished already may still be slow to return.
    if (!edge.was_awaited() && edge.rule != Rule::kTaskWait) continue;
    add_states(trail_, edge.to.ts, work);
    const Timestamp since = std::max(floor, edge.since);
    if (edge.rule == Rule::kLock) {
      through_lock_wait(edge, since, work);
    } else if (trail_.now() > since && !cut_circle(edge, since, work)) {
      if (edge.from.lane.thread) add_states(trail_, std::max(since, edge.from.ts), work);
      const Lane own =
          edge.from.lane.task ? cross_to_task(edge, since, arrived) : cross_to_thread(edge, since);
      if (own) return own;
    }
    if (!edges.empty() && edges.back().to.ts > trail_.now())
      edges = edges.first(std::min(edges.size(), waits_of(work.thread).size()));
  }
  add_states(trail_, floor, work);
  return {};
}

bool PathFinder::cut_circle(const Edge& edge, Timestamp floor, const Activity& work) {
  const Waiter* const waiter = find_waiter(trail_.waiter, edge.from.lane.thread);
  if (waiter == nullptr) return false;
  // A server's timers can look like timed waits for its client, but it is the client that waits.
  if (edge.rule == Rule::kTimedWaits &&
      trace_.threads[waiter->thread].upid != trace_.threads[work.thread].upid) {
    add_states(trail_, floor, work);
    return true;
  }
  if (waiter->lock.empty() || edge.rule != Rule::kWakeUp) return false;
  // A thread that wakes to try a lock again may be in the holder's way for a moment.
  add_states(trail_, std::max(floor, edge.from.ts), work);
  back_on(trail_, waiter->thread, [&] { add_states(trail_, floor, {.thread = waiter->thread}); });
  return true;
}

void PathFinder::through_work(Activity work, Timestamp floor) {
  while (trail_.now() > floor) {
    const auto turn = index_.turns.at(work.thread.index(), trail_.now());
    const UnitId other = turn.id ? index_.units.turns[turn.id].unit : UnitId();
    const bool is_peer = other && other != trail_.unit &&
                         index_.units[other].stream == index_.units[trail_.unit].stream;
    work.for_unit = is_peer ? other : UnitId();
    const Timestamp since = std::max(floor, turn.from);
    if (const Lane own = through_waits(work, since))
      back_on(trail_, own.thread, [&] { follow(own, since); });
  }
}

void PathFinder::wait_for_work(const Edge& edge, ThreadId thread, Timestamp floor) {
  while_waiting(edge, floor, [&] {
    through_work({.thread = thread}, floor);
    return Lane();
  });
}

void PathFinder::through_lock_wait(const Edge& edge, Timestamp floor, const Activity& work) {
  while_lock_is_free(edge, std::max(floor, edge.from.ts), work);
  if (trail_.now() <= floor) return;
  if (index_.has_lost({work.thread}, floor, trail_.now()))
    return trail_.add_unknown(floor, Doubt::kLostEvents, work.thread);
  while (trail_.now() > floor) {
    const Hold hold = hold_at(index_, edge, trail_.now());
    if (!hold.holder) return trail_.add_unknown(floor, Doubt::kMissingData, work.thread);
    wait_for_work(edge, hold.holder, std::max(floor, hold.taken));
    while_lock_is_free(edge, std::max(floor, hold.free), work);
  }
}

void PathFinder::while_lock_is_free(const Edge& edge, Timestamp floor, const Activity& work) {
  while (trail_.now() > floor) {
    const auto state = index_.states.at(work.thread.index(), trail_.now());
    const Timestamp since = std::max(floor, state.from);
    const auto wake = state.id ? index_.states.after(trace_.thread_states[state.id]) : std::nullopt;
    if (wake && wake->waker_utid && wake->waker_utid != work.thread)
      wait_for_work(edge, wake->waker_utid, since);
    add_waking(trail_, since, work);
  }
}

Lane PathFinder::through_await(const Edge& await, Timestamp floor) {
  const ThreadId thread = await.to.lane.thread;
  for (const AwaitPart& part : divide_await(index_, await)) {
    const Timestamp from = std::max(floor, part.from);
    switch (part.kind) {
      case AwaitPart::Kind::kLoopBusy:
        through_work({.suspension = Suspension::kReady, .thread = thread}, from);
        break;
      case AwaitPart::Kind::kOtherThread:
        wait_for_work(part.wake_up, part.wake_up.from.lane.thread, from);
        break;
      case AwaitPart::Kind::kUnseen: add_awaiting(trail_, from, await); break;
      case AwaitPart::Kind::kUnknown: trail_.add_unknown(from, Doubt::kMissingData, thread); break;
    }
  }
  rest_on(await);
  return await.from.lane;
}

Lane PathFinder::cross_to_thread(const Edge& edge, Timestamp floor) {
  if (!edge.from.lane) {
    trail_.add_unknown(floor, Doubt::kMissingData, edge.to.lane.thread);
    return {};
  }
  return while_waiting(edge, floor,
                       [&] { return between_turns(edge.from.lane.thread, floor, false); });
}

}  // namespace weft::explain
