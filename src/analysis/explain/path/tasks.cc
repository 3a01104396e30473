#include "analysis/explain/path/tasks.h"

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/graph/readiness.h"
#include "analysis/explain/path/cpus.h"

namespace weft::explain {
namespace {

template <typename Member>
std::span<const Member> pool_of(const std::map<StringId, std::vector<Member>>& pools,
                                StringId name) {
  const auto found = pools.find(name);
  return found == pools.end() ? std::span<const Member>() : found->second;
}

Activity task_ahead(const Trace& trace, TaskId task) {
  return {.kind = Kind::kQueue,
          .task = task,
          .culprit_name = task ? trace.tasks[task].name : StringId()};
}

Moment finish_of(const Trace& trace, TaskId task) {
  return {{.task = task}, trace.tasks[task].finish_ts.value_or(kMinTimestamp)};
}

/// Adds a lead for the time that `run` shares with the last step.
void suspect_run(Trail& trail, const TaskRun& run) {
  const Step step = trail.last();
  const Timestamp from = std::max(step.ts, run.ts);
  Activity activity = task_ahead(trail.index.trace, run.task_id);
  activity.evidence = Evidence::kInferred;
  trail.suspect({from, std::min(step.ts + step.dur, run.ts + run.dur) - from, activity});
}

/// One step of a task's time, as `otherwise` unless an operator is at work, or the thread that is
/// `next_up` for the task has no CPU.
void add_task_step(Trail& trail, Timestamp from, TaskId id, Kind otherwise, ThreadId next_up = {}) {
  const Index& index = trail.index;
  const Trace& trace = index.trace;
  const Task task = trace.tasks[id];
  const Kind working = task.kind == TaskKind::kTransfer ? Kind::kTransfer : Kind::kDevice;
  Activity activity{.kind = otherwise == Kind::kDevice ? working : otherwise,
                    .is_own = index.works_for(id, trail.unit),
                    .task = id,
                    .culprit_name = task.name};

  const auto stall = index.stalls.at(id.index(), trail.now());
  const auto op = index.operators.at(id.index(), trail.now());
  const auto scope = index.task_scopes.at(id.index(), trail.now());
  from = std::max({from, stall.from, op.from, scope.from});
  if (scope.id) activity.thread = trace.tracks[trace.task_scopes[scope.id].track_id].utid;
  if (op.id) {
    activity.kind = working;
    activity.slice = op.id;
    activity.culprit_name = trace.slices[op.id].name;
    activity.thread = trace.tracks[trace.slices[op.id].track_id].utid;
  }
  if (stall.id) {
    activity.kind = Kind::kStall;
    activity.stall = trace.stalls[stall.id].kind;
    activity.culprit_name = {};
  }
  if (!op.id && !stall.id && otherwise != Kind::kDevice) activity.is_own = false;

  const auto state =
      index.states.at((activity.thread ? activity.thread : next_up).index(), trail.now());
  from = std::max(from, state.from);
  if (state.id && index.state_of(trace.thread_states[state.id]) == RunState::kRunnable) {
    return add_wait_for_cpu(trail, from, trace.thread_states[state.id]);
  }
  if (index.has_lost({.task = id}, from, trail.now()))
    return trail.add_unknown(from, Doubt::kLostEvents);
  trail.add(from, activity);
  if (!activity.thread && !next_up)
    suspect_starved(trail, pool_of(index.servants_of_device, task.device));
  if (activity.kind == Kind::kDispatch || activity.kind == Kind::kCompletion) {
    // These compare the device's clock with the host's.
    const ThreadId host = activity.kind == Kind::kDispatch ? task.submit_utid : task.done_utid;
    const Duration error = index.error_between({.task = id}, {host});
    trail.suspect({from, std::min(error, trail.last().dur), {.doubt = Doubt::kClockError}});
  }
}

/// Where engines share the work, the one that is stuck makes the queue at the others.
void suspect_other_engines(Trail& trail, const TaskRun& run) {
  const Index& index = trail.index;
  const Step step = trail.last();
  const Task task = index.trace.tasks[run.task_id];
  for (const TrackId engine : pool_of(index.engines_of_task_name, task.name)) {
    const auto runs = index.engine_runs.before(engine.index(), step.ts + step.dur);
    if (engine == run.track_id || runs.empty()) continue;
    const TaskRun other = index.trace.task_runs[runs.back()];
    if (!other.task_id || index.works_for(other.task_id, trail.unit)) continue;
    if (const UnitId ahead = index.frame_ahead(other.task_id, trail.unit)) {
      if (other.ts + other.dur > step.ts)
        trail.suspect_frame(ahead, finish_of(index.trace, other.task_id));
    } else if (index.trace.tasks[other.task_id].upid != task.upid) {
      suspect_run(trail, other);
    }
  }
}

/// An engine that looks idle may not be free: the last task's end is still being reported, or it is
/// one of several queues to the same hardware.
void suspect_hidden_work(Trail& trail, const TaskRun& run) {
  const Index& index = trail.index;
  const Step step = trail.last();
  const Timestamp end = step.ts + step.dur;
  if (step.dur < kEngineReaction) return;
  for (const TrackId engine : pool_of(index.engines_of_device, run.device)) {
    const auto runs = index.engine_runs.before(engine.index(), end);
    const TaskRun other = runs.empty() ? TaskRun() : index.trace.task_runs[runs.back()];
    if (!other.task_id) continue;
    const Task task = index.trace.tasks[other.task_id];
    const Duration reaction = end - (other.ts + other.dur);
    const bool is_awaited = reaction >= 0 && reaction < std::min(kEngineReaction, step.dur / 10);
    if (const UnitId ahead = index.frame_ahead(other.task_id, trail.unit)) {
      if (is_awaited) {
        trail.suspect_frame(ahead, finish_of(index.trace, other.task_id));
      } else if (engine == run.track_id && task.done_ts.value_or(kMinTimestamp) > step.ts) {
        trail.suspect_frame(ahead, {}, step.ts);
      }
    } else if (task.upid != index.trace.tasks[run.task_id].upid && is_awaited) {
      suspect_run(trail, other);
    }
  }
}

/// The thread that plays the engine, if one does.
ThreadId runner_of(const Index& index, const TaskRun& run) {
  const auto scopes = index.task_scopes.before(run.task_id.index(), run.ts + run.dur);
  if (scopes.empty() || index.task_scopes.end_of(scopes.back()) <= run.ts) return {};
  return index.trace.tracks[index.trace.task_scopes[scopes.back()].track_id].utid;
}

}  // namespace

TaskRun first_run(const Trail& trail, TaskId task) {
  const Index& index = trail.index;
  if (const auto runs = index.task_runs.all(task.index()); !runs.empty())
    return index.trace.task_runs[runs.front()];
  const Timestamp start =
      std::min(trail.now(), index.trace.tasks[task].start_ts.value_or(trail.now()));
  return {.task_id = task, .ts = start, .dur = trail.now() - start};
}

std::optional<TaskRun> last_run(const Trail& trail, TaskId task, Timestamp limit) {
  const Index& index = trail.index;
  Id<TaskRun> last;
  for (const Id<TaskRun> id :
       std::views::reverse(index.task_runs.before(task.index(), trail.now())) |
           std::views::take(Index::kLargestPool)) {
    const Timestamp end = index.task_runs.end_of(id);
    if (end <= limit && (!last || end > index.task_runs.end_of(last))) last = id;
  }
  return last ? std::optional(index.trace.task_runs[last]) : std::nullopt;
}

/// The frames of a batch share their work. Without frame scopes, the tasks that a thread sends off
/// together belong together.
bool is_same_work(const Trail& trail, TaskId other, TaskId task) {
  const Index& index = trail.index;
  if (!other) return false;
  if (other == task || index.works_for(other, trail.unit)) return true;
  const std::span<const UnitId> frames = index.units.of_task[other.index()];
  if (!frames.empty()) return index.works_for(task, frames.back());
  const Task earlier = index.trace.tasks[other];
  return index.units.of_task[task.index()].empty() &&
         earlier.submit_utid == index.trace.tasks[task].submit_utid &&
         earlier.submit_ts.value_or(kMinTimestamp) >= index.units[trail.unit].ts;
}

bool is_merely_ahead(const Trail& trail, TaskId other, const TaskRun& run) {
  const Index& index = trail.index;
  const auto runs = index.task_runs.all(other.index());
  if (runs.empty() || index.trace.task_runs[runs.back()].track_id != run.track_id) return false;
  const bool is_ours =
      index.units.of_task[other.index()].empty() &&
      index.trace.tasks[other].submit_utid == index.trace.tasks[run.task_id].submit_utid;
  return !is_ours && !is_same_work(trail, other, run.task_id);
}

void add_engine_slices(Trail& trail, Timestamp from, TrackId engine) {
  while (trail.now() > from) {
    const auto slice = trail.index.slices.at(engine.index(), trail.now());
    trail.add(std::max(from, slice.from),
              {.kind = slice.id ? Kind::kDevice : Kind::kUnknown,
               .slice = slice.id,
               .culprit_name = slice.id ? trail.index.trace.slices[slice.id].name : StringId()});
  }
}

Lane wait_for_engine(Trail& trail, Timestamp from, const TaskRun& run) {
  const Index& index = trail.index;
  if (index.has_lost({.task = run.task_id}, from, trail.now()))
    trail.add_unknown(from, Doubt::kLostEvents);
  while (trail.now() > from) {
    const auto busy = index.blocker_of(run, trail.now());
    const Timestamp since = std::max(from, busy.from);
    const TaskId other = busy.id ? index.trace.task_runs[busy.id].task_id : TaskId();
    if (!busy.id && busy.from == kMinTimestamp) {
      // The engine's first run may have waited behind work from before the trace.
      trail.add_unknown(from, Doubt::kMissingData);
    } else if (!busy.id && may_wait_for_other_stream(index, run, since)) {
      trail.add_unknown(since, Doubt::kMissingData);
    } else if (!busy.id || other == run.task_id) {
      add_task_step(trail, since, run.task_id, Kind::kDispatch, runner_of(index, run));
      if (trail.last().activity.kind == Kind::kDispatch) suspect_hidden_work(trail, run);
    } else if (is_same_work(trail, other, run.task_id)) {
      return {.task = other};
    } else if (index.frame_ahead(other, trail.unit)) {
      add_queue_behind(trail, from, other);
      suspect_other_engines(trail, run);
    } else {
      Activity activity = task_ahead(index.trace, other);
      if (index.trace.task_runs[busy.id].track_id != run.track_id)
        activity.evidence = evidence_of(Rule::kSerialEngines);
      trail.add(since, activity);
    }
  }
  return {};
}

void add_run(Trail& trail, Timestamp from, const TaskRun& run) {
  const Index& index = trail.index;
  if (run.incomplete) trail.add_unknown(from, Doubt::kLostEvents);
  while (trail.now() > from) {
    const Timestamp to = trail.now();
    add_task_step(trail, from, run.task_id, Kind::kDevice);
    // On an engine that shares its time, that goes to the run which ends first.
    for (const Id<TaskRun> id :
         std::views::reverse(index.engine_runs.before(run.track_id.index(), to)) |
             std::views::take(4)) {
      const Timestamp end = index.engine_runs.end_of(id);
      if (end <= trail.now() || end >= run.ts + run.dur) continue;
      const TaskRun other = index.trace.task_runs[id];
      if (!is_same_work(trail, other.task_id, run.task_id)) suspect_run(trail, other);
    }
  }
}

void add_completion(Trail& trail, Timestamp from, TaskId task, ThreadId waiter) {
  const Index& index = trail.index;
  while (trail.now() > from) {
    const auto state = index.states.at(waiter.index(), trail.now());
    const Timestamp since = std::max(from, state.from);
    if (state.id && index.state_of(index.trace.thread_states[state.id]) == RunState::kRunnable) {
      add_wait_for_cpu(trail, since, index.trace.thread_states[state.id]);
    } else {
      add_task_step(trail, since, task, Kind::kCompletion);
      if (state.id) suspect_unseen_wait(trail, index.trace.thread_states[state.id]);
    }
  }
}

void add_queue_behind(Trail& trail, Timestamp from, TaskId ahead, ThreadId thread,
                      bool is_for_buffer) {
  if (from >= trail.now()) return;
  Activity activity = task_ahead(trail.index.trace, ahead);
  activity.thread = thread;
  activity.is_for_buffer = is_for_buffer;
  if (is_for_buffer) activity.evidence = evidence_of(Rule::kBuffer);
  activity.for_unit = trail.index.frame_ahead(ahead, trail.unit);
  const auto runs = trail.index.task_runs.all(ahead.index());
  if (activity.for_unit && !runs.empty() &&
      trail.index.work_of(activity.for_unit).size() > kManyTasks) {
    activity.culprit_name = trail.index.trace.task_runs[runs.back()].engine;
  }
  trail.add(from, activity);
  trail.suspect_frame(activity.for_unit, finish_of(trail.index.trace, ahead));
}

}  // namespace weft::explain
