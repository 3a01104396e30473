#include "analysis/explain/path/walk.h"

#include <utility>

#include "analysis/explain/path/arrivals.h"
#include "analysis/explain/path/cpus.h"
#include "analysis/explain/path/tasks.h"

namespace weft::explain {
namespace {

constexpr int kLongestChain = 12;
/// Events with the same time, or false ones, can lead in a circle.
constexpr int kMostIdleHops = 64;

/// Each function takes the trail back to `from`, unless it finds that the path comes from elsewhere
/// in the frame's own work. Then it returns that place.
class Walk {
 public:
  explicit Walk(Trail& trail) : trail_(trail), index_(trail.index), trace_(index_.trace) {}

  void follow(Place place, Timestamp from) {
    ThreadId last_thread = place.thread;
    for (int idle_hops = 0; trail_.now() > from;) {
      const Timestamp before = trail_.now();
      if (place.thread) last_thread = place.thread;
      if (!place || idle_hops > kMostIdleHops) {
        return trail_.add_unknown(from, Doubt::kMissingData, last_thread);
      }
      place =
          place.task ? follow_task(trail_, place.task, from) : follow_thread(place.thread, from);
      if (!place) place.thread = last_thread;
      idle_hops = trail_.now() == before ? idle_hops + 1 : 0;
    }
  }

 private:
  /// A thread, and whom it works for.
  struct Worker {
    ThreadId thread;
    TurnId own_turn;
    UnitId other_unit;
  };

  Place follow_thread(ThreadId thread, Timestamp from) {
    if (const TurnId turn = index_.turn_for(trail_.unit, thread, trail_.now())) {
      return by_marks({thread, turn}, std::max(from, index_.units.turns[turn].ts));
    }
    const Arrival arrival = last_hand_over(trail_, thread);
    from = std::max(from, arrival.ts);
    // The true arrival may be among the lost events.
    if (index_.has_lost(from, trail_.now())) trail_.add_unknown(from, Doubt::kLostEvents, thread);

    const TaskId task = arrival.place.task;
    if (task && !trace_.tasks[task].wait_ts &&
        !index_.turns.overlaps(thread.index(), from, trail_.now())) {
      const Timestamp done = trace_.tasks[task].done_ts.value_or(trail_.now());
      if (const Place place = outside_own_turns(thread, std::max(from, done), true)) return place;
      add_completion(trail_, from, task, thread);
    }
    const Arrival mate = last_of_batch(trail_, thread, from);
    Place place = outside_own_turns(thread, std::max(from, mate.ts), true);
    if (!place && mate.place) place = follow_waker(thread, mate.place.thread, from);
    return place ? place : arrival.place;
  }

  /// With `is_next_stage`, the frame has been waiting for this thread to take it ever since `from`.
  Place outside_own_turns(ThreadId thread, Timestamp from, bool is_next_stage) {
    while (trail_.now() > from) {
      if (index_.turn_for(trail_.unit, thread, trail_.now())) return {thread};
      const auto turn = index_.turns.at(thread.index(), trail_.now());
      const Timestamp since = std::max(from, turn.from);
      const UnitId other = turn.id ? index_.units.turns[turn.id].unit : UnitId();
      const bool is_same_stream =
          other && index_.units[other].stream == index_.units[trail_.unit].stream;

      if (index_.is_ahead(other, trail_.unit)) {
        // All that went before is on that frame's path.
        add_queue(is_next_stage ? from : since, turn.id, other);
        suspect_pool(turn.id);
      } else if (other && !is_same_stream && is_next_stage) {
        add_queue(since, turn.id, {});
      } else if (const Place place =
                     by_marks({thread, {}, is_same_stream ? other : UnitId()}, since)) {
        return place;
      }
    }
    return {};
  }

  void add_queue(Timestamp from, TurnId turn, UnitId ahead) {
    const ThreadId thread = index_.units.turns[turn].thread;
    const StringId stage = index_.stage_of(turn).name;
    trail_.add(from, {.kind = Kind::kQueue,
                      .thread = thread,
                      .culprit_name = stage,
                      .culprit_thread = stage ? ThreadId() : thread,
                      .for_unit = ahead});
    if (ahead) trail_.suspect_frame(ahead);
  }

  /// In a pool, the worker that is stuck makes the queue at the others.
  void suspect_pool(TurnId turn) {
    const Step step = trail_.last();
    for (const ThreadId worker : index_.stage_of(turn).threads) {
      const auto turns = index_.turns.before(worker.index(), step.ts + step.dur);
      if (worker == step.activity.thread || turns.empty()) continue;
      const UnitId other = index_.units.turns[turns.back()].unit;
      if (index_.turns.end_of(turns.back()) > step.ts && index_.is_ahead(other, trail_.unit)) {
        trail_.suspect_frame(other);
      }
    }
  }

  /// Of the thread's last waits after `from`, which may be for several tasks at once, that for the
  /// task which finished last.
  std::optional<TaskWait> last_task_wait(ThreadId thread, Timestamp from) const {
    const std::span<const TaskWait> all = index_.task_waits[thread.index()];
    const std::span ended(all.begin(),
                          std::ranges::upper_bound(all, trail_.now(), {}, &TaskWait::end));
    if (ended.empty() || ended.back().end <= from) return std::nullopt;
    TaskWait last = ended.back();
    for (const TaskWait& wait : std::views::reverse(ended)) {
      if (wait.end <= std::max(from, ended.back().ts)) break;
      if (*trace_.tasks[wait.task].finish_ts > *trace_.tasks[last.task].finish_ts)
        last.task = wait.task;
    }
    return last;
  }

  /// The waits that the program marked, or that its frame scopes betray.
  Place by_marks(const Worker& worker, Timestamp from) {
    while (trail_.now() > from) {
      const std::optional<TaskWait> wait = last_task_wait(worker.thread, from);
      const Timestamp since = wait ? wait->end : from;
      const Arrival join = worker.own_turn ? last_join(trail_, worker.own_turn, since) : Arrival();
      if (join.place) return take_join(worker, join);
      if (const Place place = by_states(worker, std::max(since, join.ts))) return place;
      if (!wait || trail_.now() > since) continue;
      if (const Place place = through_task_wait(worker.thread, *wait, std::max(from, wait->ts))) {
        return place;
      }
    }
    return {};
  }

  Place take_join(const Worker& worker, const Arrival& join) {
    const TaskId task = join.place.task;
    const Timestamp aware =
        task ? std::max(join.ts, trace_.tasks[task].done_ts.value_or(join.ts)) : join.ts;
    if (const Place place = by_states(worker, aware)) return place;
    if (task) add_completion(trail_, join.ts, task, worker.thread);
    return join.place;
  }

  Place through_task_wait(ThreadId thread, const TaskWait& wait, Timestamp from) {
    const bool is_own = index_.works_for(wait.task, trail_.unit);
    if (!is_own && index_.frame_ahead(wait.task, trail_.unit)) {
      add_queue_behind(trail_, from, wait.task, thread);
      return {};
    }
    add_completion(trail_, std::max(from, *trace_.tasks[wait.task].finish_ts), wait.task, thread);
    if (trail_.now() <= from) return {};
    if (is_own) return {.task = wait.task};
    return while_waiting(thread, from, [&] {
      follow({.task = wait.task}, from);
      return Place();
    });
  }

  Place by_states(const Worker& worker, Timestamp from) {
    Activity activity{.is_own = static_cast<bool>(worker.own_turn),
                      .thread = worker.thread,
                      .for_unit = worker.other_unit};
    while (trail_.now() > from) {
      const auto found = index_.states.at(worker.thread.index(), trail_.now());
      const Timestamp since = std::max(from, found.from);
      const ThreadState row = found.id ? trace_.thread_states[found.id] : ThreadState();
      if (!found.id) {
        if (const Place place = without_state(activity, since)) return place;
      } else if (const RunState state = index_.state_of(row); state == RunState::kRunning) {
        activity.kind = Kind::kCompute;
        add_running(trail_, since, row.cpu, activity);
      } else if (state == RunState::kRunnable) {
        add_wait_for_cpu(trail_, since, row);
      } else if (const Place place = while_blocked(activity, row, since)) {
        return place;
      }
    }
    return {};
  }

  Place without_state(Activity activity, Timestamp from) {
    const Thread thread = trace_.threads[activity.thread];
    const bool has_states = !index_.states.all(activity.thread.index()).empty();
    if (thread.parent_utid && thread.start_ts.value_or(kMinTimestamp) > from &&
        index_.states.before(activity.thread.index(), trail_.now()).empty() && has_states) {
      return follow_waker(activity.thread, thread.parent_utid, from);
    }
    if (!has_states && index_.has_lost(from, trail_.now())) {
      trail_.add_unknown(from, Doubt::kLostEvents, activity.thread);
    } else if (has_states) {
      // Its other frames have states, so this one's slices could not be compared with theirs.
      const bool is_lost = index_.kernel_losses.overlaps(
          0, index_.states.at(activity.thread.index(), trail_.now()).from, trail_.now());
      trail_.add_unknown(from, is_lost ? Doubt::kLostEvents : Doubt::kMissingData, activity.thread);
    }
    activity.kind = Kind::kSlice;
    add_slices(trail_, from, activity);
    return {};
  }

  Place while_blocked(Activity activity, const ThreadState& row, Timestamp from) {
    const bool is_io = index_.state_of(row) == RunState::kInIo;
    const std::optional<ThreadState> wake = is_io ? std::nullopt : index_.states.after(row);
    if (wake && wake->waker_utid && wake->waker_utid != activity.thread) {
      return follow_waker(activity.thread, wake->waker_utid, from);
    }
    if (!is_io && index_.has_lost(from, trail_.now())) {
      trail_.add_unknown(from, Doubt::kLostEvents, activity.thread);
    }
    // A thread with no slices, asleep, says less than the slice that was waiting for it.
    const Waiter* const waiter = trail_.waiter;
    while (trail_.waiter != nullptr && trace_.threads[activity.thread].kernel_only) {
      activity.thread = trail_.waiter->thread;
      trail_.waiter = trail_.waiter->next;
    }
    activity.kind = is_io ? Kind::kIo : Kind::kSleep;
    const bool has_time = trail_.now() > from;
    // It may have been woken long before it ran, or have asked to wake as the frame began.
    const Unit unit = index_.units[trail_.unit];
    const bool may_be_late =
        !index_.sees_all_threads || (activity.thread == unit.begin_thread && row.ts < unit.ts);
    if (const auto slice = index_.slice_at(activity.thread, trail_.now());
        may_be_late && !is_io && !activity.is_own && !slice.id && slice.from <= from) {
      trail_.add_unknown(from, Doubt::kMissingData, activity.thread);
    }
    add_slices(trail_, from, activity);
    if (has_time && !activity.is_own) suspect_unseen_wait(trail_, row);
    trail_.waiter = waiter;
    return {};
  }

  Place follow_waker(ThreadId thread, ThreadId waker, Timestamp from) {
    return while_waiting(thread, from, [&] { return outside_own_turns(waker, from, false); });
  }

  Place while_waiting(ThreadId thread, Timestamp from, auto walk) {
    if (chain_length_ == kLongestChain) {
      trail_.add_unknown(from, Doubt::kMissingData, thread);
      return {};
    }
    trail_.waiters.push_back({thread, index_.slice_at(thread, trail_.now()).id, trail_.waiter});
    const Waiter* const outer = std::exchange(trail_.waiter, &trail_.waiters.back());
    ++chain_length_;
    const Place place = walk();
    --chain_length_;
    trail_.waiter = outer;
    return place;
  }

  Trail& trail_;
  const Index& index_;
  const Trace& trace_;
  int chain_length_ = 0;
};

/// For a slice of an engine that stands for a frame.
void walk_engine(Trail& trail, TrackId engine, Timestamp from) {
  while (trail.now() > from) {
    const auto slice = trail.index.slices.at(engine.index(), trail.now());
    trail.add(std::max(from, slice.from),
              {.kind = slice.id ? Kind::kDevice : Kind::kUnknown,
               .slice = slice.id,
               .culprit_name = slice.id ? trail.index.trace.slices[slice.id].name : StringId()});
  }
}

/// What a thread did itself in a turn, whoever it may have waited for.
void walk_turn(Trail& trail, const Turn& turn) {
  const Index& index = trail.index;
  while (trail.now() > turn.ts) {
    const auto found = index.states.at(turn.thread.index(), trail.now());
    Kind kind = Kind::kSlice;
    if (found.id) {
      switch (index.state_of(index.trace.thread_states[found.id])) {
        case RunState::kRunning: kind = Kind::kCompute; break;
        case RunState::kRunnable: kind = Kind::kPreempted; break;
        case RunState::kAsleep: kind = Kind::kSleep; break;
        case RunState::kInIo: kind = Kind::kIo; break;
      }
    }
    const Timestamp from = std::max(turn.ts, found.from);
    if (kind == Kind::kPreempted) trail.add(from, {.kind = kind});
    add_slices(trail, from, {.kind = kind, .is_own = true, .thread = turn.thread});
  }
}

}  // namespace

void walk_path(Trail& trail, UnitId unit) {
  const Index& index = trail.index;
  const Timestamp begin = index.units[unit].ts;
  const TrackId track = index.units[unit].end_track;
  trail.restart(unit, index.units[unit].end());
  const ThreadId last = track ? index.trace.tracks[track].utid : ThreadId();
  if (track && !last) return walk_engine(trail, track, begin);
  if (last) return Walk(trail).follow({last}, begin);

  const Arrival arrival = last_hand_over(trail, {});
  if (const TaskId task = arrival.place.task; task && index.trace.tasks[task].done_ts) {
    const Timestamp done = std::min(*index.trace.tasks[task].done_ts, trail.now());
    trail.add_unknown(std::max({begin, arrival.ts, done}), Doubt::kMissingData);
    add_completion(trail, std::max(begin, arrival.ts), task, {});
  }
  trail.add_unknown(std::max(begin, arrival.ts), Doubt::kMissingData);
  Walk(trail).follow(arrival.place, begin);
}

void walk_own_work(Trail& trail, UnitId unit) {
  const Index& index = trail.index;
  for (const Work& work : index.work_of(unit)) {
    if (work.turn) {
      const Turn turn = index.units.turns[work.turn];
      // A scope inside another of the same frame adds nothing.
      const auto is_outer = [&](TurnId id) {
        return id < work.turn && index.units.turns[id].unit == unit;
      };
      if (index.turns.at(turn.thread.index(), work.end, is_outer).id) continue;
      trail.restart(unit, work.end);
      walk_turn(trail, turn);
      trail.flush();
    }
    for (const Id<TaskRun> id : index.task_runs.all(work.task.index())) {
      const TaskRun run = index.trace.task_runs[id];
      trail.restart(unit, run.ts + run.dur);
      add_run(trail, run.ts, run);
      trail.flush();
    }
  }
}

}  // namespace weft::explain
