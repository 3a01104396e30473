#include "analysis/explain/path/path.h"

#include <utility>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/graph/readiness.h"
#include "analysis/explain/path/element_waits.h"
#include "analysis/explain/path/tasks.h"
#include "analysis/explain/path/threads.h"
#include "analysis/explain/path/waiters.h"
#include "analysis/explain/python/awaits.h"

namespace weft::explain {
namespace {

/// Each function takes the trail back to `floor`, unless an edge leads to other work of the frame's
/// own. Then it returns that lane, and the path goes on there for good. An edge to anything else is
/// followed only as far back as the wait began, since before that it held up nothing.
class PathFinder {
 public:
  PathFinder(const Graph& graph, Trail& trail)
      : graph_(graph), trail_(trail), index_(trail.index), trace_(index_.trace) {}

  void follow(Lane lane, Timestamp floor) {
    ThreadId last_thread = lane.thread;
    for (int idle_hops = 0; trail_.now() > floor;) {
      const Timestamp before = trail_.now();
      if (lane.thread) last_thread = lane.thread;
      if (!lane) return trail_.add_unknown(floor, Doubt::kMissingData, last_thread);
      if (idle_hops > kMostIdleHops) step_out_of_circle(last_thread, floor);
      if (trail_.now() <= floor) return;
      lane = lane.task ? along_task(lane.task, floor) : along_thread(lane.thread, floor);
      if (!lane) lane.thread = last_thread;
      idle_hops = trail_.now() == before ? idle_hops + 1 : 0;
    }
  }

  /// For a frame that ends on no thread.
  void follow_last_work(Timestamp floor) {
    const Edge* edge = find_hand_over({}).frame;
    if (edge == nullptr) return trail_.add_unknown(floor, Doubt::kMissingData);
    const Timestamp arrived = std::max(floor, edge->from.ts);
    if (const TaskId task = edge->from.lane.task; task && trace_.tasks[task].done_ts) {
      trail_.add_unknown(std::max(arrived, *trace_.tasks[task].done_ts), Doubt::kMissingData);
      add_completion(trail_, arrived, task, {});
    }
    trail_.add_unknown(arrived, Doubt::kMissingData);
    follow(edge->from.lane, floor);
  }

 private:
  /// The last edges by which the frame, and the rest of its batch, came to a thread.
  struct HandOver {
    const Edge* frame = nullptr;
    const Edge* batch = nullptr;
  };

  /// Edges that lead in a circle say nothing, so one state of the thread is taken as it is.
  void step_out_of_circle(ThreadId thread, Timestamp floor) {
    const auto state = index_.states.at(thread.index(), trail_.now());
    const Timestamp from = std::max(floor, state.from);
    if (!state.id) return trail_.add_unknown(from, Doubt::kMissingData, thread);
    const TurnId turn = index_.turn_for(trail_.unit, thread, trail_.now());
    add_states(trail_, from, {.is_own = bool{turn}, .thread = thread});
  }

  Lane along_thread(ThreadId thread, Timestamp floor) {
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

  HandOver find_hand_over(ThreadId thread) const {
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

  /// With `has_arrived`, the frame has been waiting for this thread to take it ever since `floor`.
  Lane between_turns(ThreadId thread, Timestamp floor, bool has_arrived) {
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
      } else if (const Lane own = through_waits(
                     {.thread = thread, .for_unit = is_same_stream ? other : UnitId()}, since,
                     has_arrived ? floor : kMaxTimestamp)) {
        return own;
      }
    }
    return {};
  }

  /// The edges into the thread up to the trail's end, with those of a wait that is still going on.
  /// It is not known just when polling began, so a path that comes upon it is taken to be earlier.
  std::span<const Edge> waits_of(ThreadId thread) const {
    const std::span<const Edge> all = graph_.into({thread});
    const std::span<const Edge> ended = edges_until(all, trail_.now());
    const Edge* next = ended.size() < all.size() ? &all[ended.size()] : nullptr;
    const bool is_waiting = next != nullptr && next->since < trail_.now() &&
                            next->rule != Rule::kPolling && next->rule != Rule::kFlow;
    return is_waiting ? edges_until(all, next->to.ts) : ended;
  }

  /// `work` says whose thread it is, and for which frame that works. The frame may have been in
  /// the thread's queue since it `arrived`.
  Lane through_waits(const Activity& work, Timestamp floor, Timestamp arrived = kMaxTimestamp) {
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
      } else if (trail_.now() > since) {
        if (edge.from.lane.thread) add_states(trail_, std::max(since, edge.from.ts), work);
        const Lane own = edge.from.lane.task ? cross_to_task(edge, since, arrived)
                                             : cross_to_thread(edge, since);
        if (own) return own;
      }
      if (!edges.empty() && edges.back().to.ts > trail_.now())
        edges = edges.first(std::min(edges.size(), waits_of(work.thread).size()));
    }
    add_states(trail_, floor, work);
    return {};
  }

  /// What a thread did while it was in the frame's way. Unlike in a queue, the frame would have
  /// waited for that work whether or not it was late itself.
  void through_work(Activity work, Timestamp floor) {
    while (trail_.now() > floor) {
      const auto turn = index_.turns.at(work.thread.index(), trail_.now());
      const UnitId other = turn.id ? index_.units.turns[turn.id].unit : UnitId();
      const bool is_peer = other && other != trail_.unit &&
                           index_.units[other].stream == index_.units[trail_.unit].stream;
      work.for_unit = is_peer ? other : UnitId();
      const Timestamp since = std::max(floor, turn.from);
      if (const Lane own = through_waits(work, since)) follow(own, since);
    }
  }

  void wait_for_work(const Edge& edge, ThreadId thread, Timestamp floor) {
    while_waiting(edge, floor, [&] {
      through_work({.thread = thread}, floor);
      return Lane();
    });
  }

  /// Each part of the wait goes to the thread that held the lock then.
  void through_lock_wait(const Edge& edge, Timestamp floor, const Activity& work) {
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

  /// A holder may be preempted between its release and the wake-up that it then gives.
  void while_lock_is_free(const Edge& edge, Timestamp floor, const Activity& work) {
    while (trail_.now() > floor) {
      const auto state = index_.states.at(work.thread.index(), trail_.now());
      const Timestamp since = std::max(floor, state.from);
      const auto wake =
          state.id ? index_.states.after(trace_.thread_states[state.id]) : std::nullopt;
      if (wake && wake->waker_utid && wake->waker_utid != work.thread)
        wait_for_work(edge, wake->waker_utid, since);
      add_waking(trail_, since, work);
    }
  }

  Lane through_await(const Edge& await, Timestamp floor) {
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
      }
    }
    rest_on(await);
    return await.from.lane;
  }

  Lane cross_to_thread(const Edge& edge, Timestamp floor) {
    if (!edge.from.lane) {
      trail_.add_unknown(floor, Doubt::kMissingData, edge.to.lane.thread);
      return {};
    }
    return while_waiting(edge, floor,
                         [&] { return between_turns(edge.from.lane.thread, floor, false); });
  }

  Lane cross_to_task(const Edge& edge, Timestamp floor, Timestamp arrived) {
    const TaskId task = edge.from.lane.task;
    const bool is_own = index_.works_for(task, trail_.unit);
    if (!is_own && index_.frame_ahead(task, trail_.unit)) {
      // All that went before in the queue is on that frame's path.
      add_queue_behind(trail_, std::min(floor, arrived), task, edge.to.lane.thread);
      return {};
    }
    add_completion(trail_, std::max(floor, edge.from.ts), task, edge.to.lane.thread);
    if (trail_.now() <= floor) return {};
    return while_waiting(edge, floor, [&] {
      if (is_own) return edge.from.lane;
      follow(edge.from.lane, floor);
      return Lane();
    });
  }

  Lane along_task(TaskId task, Timestamp floor) {
    TaskRun run = last_run(trail_, task, kMaxTimestamp).value_or(first_run(trail_, task));
    while (true) {
      add_completion(trail_, std::max(floor, run.ts + run.dur), task, {});
      through_run(run, std::max(floor, run.ts));
      if (trail_.now() <= floor) return {};
      const std::optional<TaskRun> earlier = last_run(trail_, task, run.ts);
      if (!earlier) return before_first_run(run, floor);
      const Timestamp ready = std::max(floor, earlier->ts + earlier->dur);
      if (const Lane own = wait_for_engine(trail_, ready, run)) return own;
      run = *earlier;
    }
  }

  void through_run(const TaskRun& run, Timestamp floor) {
    if (index_.works_for(run.task_id, trail_.unit)) trail_.note_own_work(run.track_id);
    for (const Edge& edge : std::views::reverse(graph_.into({.task = run.task_id}))) {
      if (edge.rule != Rule::kCollective || edge.to.ts <= floor) break;
      add_run(trail_, edge.to.ts, run);
      const Timestamp since = std::max(floor, edge.since);
      if (edge.from.lane) {
        wait_for_other_rank(edge, since);
      } else {
        trail_.add(since, {.doubt = Doubt::kOtherRank, .task = run.task_id});
      }
    }
    add_run(trail_, floor, run);
  }

  /// What made that rank late may have been over before this one began to wait.
  void wait_for_other_rank(const Edge& edge, Timestamp floor) {
    const std::span<const UnitId> frames = index_.units.of_task[edge.from.lane.task.index()];
    const Lead outer = trail_.peer;
    // Each lead costs a path through that rank's step, so only the long waits get one.
    const bool is_long = trail_.now() - floor > index_.units[trail_.unit].dur / kMostRankWaits;
    if (is_long && !frames.empty() && !outer.ahead && frames.back() != trail_.unit)
      trail_.peer = {.ahead = frames.back(), .work = edge.from};
    while_waiting(edge, floor, [&] {
      follow(edge.from.lane, floor);
      return Lane();
    });
    trail_.peer = outer;
  }

  Lane before_first_run(const TaskRun& run, Timestamp floor) {
    const Task own_task = trace_.tasks[run.task_id];
    const Moment submit = submit_of(own_task, run.ts);
    const Timestamp submitted =
        std::max(floor, end_of_submit(index_, own_task, run.ts).value_or(submit.ts));
    const Edge* dependency = last_dependency(run, submitted);
    const Timestamp ready = dependency != nullptr ? dependency->from.ts : submitted;
    if (const Lane own = wait_for_engine(trail_, ready, run)) return own;
    if (dependency == nullptr || trail_.now() <= submitted) return submit.lane;

    const TaskId task = dependency->from.lane.task;
    if (is_same_work(trail_, task, run.task_id) || !index_.frame_ahead(task, trail_.unit)) {
      rest_on(*dependency);
      return dependency->from.lane;
    }
    add_queue_behind(trail_, submitted, task, {}, dependency->rule == Rule::kBuffer);
    return submit.lane;
  }

  /// The last to arrive after `since`, unless it is merely ahead in the same engine's queue.
  const Edge* last_dependency(const TaskRun& run, Timestamp since) const {
    for (const Edge& edge :
         std::views::reverse(edges_until(graph_.into({.task = run.task_id}), run.ts)) |
             std::views::take(Index::kLargestPool)) {
      if (kind_of(edge.rule) != EdgeKind::kDependency && edge.rule != Rule::kBuffer) continue;
      if (edge.from.ts <= since) break;
      if (!is_merely_ahead(trail_, edge.from.lane.task, run)) return &edge;
    }
    return nullptr;
  }

  void rest_on(const Edge& edge) {
    trail_.evidence = std::max(trail_.evidence, evidence_of(edge.rule));
  }

  /// Calls `explain_wait`, whose steps name the edge's thread as one that waits for them.
  Lane while_waiting(const Edge& edge, Timestamp floor, auto explain_wait) {
    const ThreadId thread = edge.to.lane.thread;
    if (trail_.now() <= floor) return {};
    if (chain_length_ == kLongestChain) {
      trail_.add_unknown(floor, Doubt::kMissingData, thread);
      return {};
    }
    const Waiter* const outer = trail_.waiter;
    const Evidence outer_evidence = trail_.evidence;
    if (thread) {
      trail_.waiters.emplace_back(waiter_at(index_, edge, trail_.now())).next = outer;
      trail_.waiter = &trail_.waiters.back();
    }
    rest_on(edge);
    ++chain_length_;
    const Lane own = explain_wait();
    --chain_length_;
    trail_.waiter = outer;
    if (!own) trail_.evidence = outer_evidence;
    return own;
  }

  const Graph& graph_;
  Trail& trail_;
  const Index& index_;
  const Trace& trace_;
  int chain_length_ = 0;
};

/// If many frames that last about as long begin during the first half of its time until `end`,
/// about how many; otherwise 0. Those of quicker streams lie between them, so it counts a sample.
size_t crowd_around(const Units& units, UnitId id, Timestamp end) {
  const Unit unit = units[id];
  const Duration dur = std::max(unit.dur, end - unit.ts);
  size_t crowd = 0;
  for (size_t more = kCrowd; id.index() + more < units.all.size(); more *= 2) {
    if (units.all[id.index() + more].ts >= unit.ts + dur / 2) break;
    size_t alike = 0;
    for (size_t back = 0; back < kCrowd; ++back) {
      const Unit later = units.all[id.index() + more - back];
      if (later.dur > dur / 4 || later.status == FrameStatus::kIncomplete) ++alike;
    }
    crowd = std::max(crowd, more * alike / kCrowd);
  }
  return crowd >= kCrowd ? crowd : 0;
}

}  // namespace

void begin_path(UnitId unit, Timestamp floor, Timestamp end, Trail& trail) {
  trail.restart(unit, end);
  if (const size_t crowd = crowd_around(trail.index.units, unit, end))
    trail.limit_steps(floor, crowd);
}

void find_path(const Graph& graph, UnitId id, Trail& trail) {
  const Unit unit = trail.index.units[id];
  const ThreadId thread =
      unit.end_track ? trail.index.trace.tracks[unit.end_track].utid : ThreadId();
  begin_path(id, unit.ts, unit.end(), trail);
  if (unit.last_task) return PathFinder(graph, trail).follow({.task = unit.last_task}, unit.ts);
  if (thread) return PathFinder(graph, trail).follow({thread}, unit.ts);
  if (unit.end_track) return add_engine_slices(trail, unit.ts, unit.end_track);
  PathFinder(graph, trail).follow_last_work(unit.ts);
}

void find_path(const Graph& graph, UnitId unit, Moment until, Trail& trail) {
  begin_path(unit, trail.index.units[unit].ts, until.ts, trail);
  PathFinder(graph, trail).follow(until.lane, trail.index.units[unit].ts);
}

}  // namespace weft::explain
