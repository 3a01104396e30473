#include "analysis/explain/graph/readiness.h"

#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

bool ran_on(const Index& index, TaskId task, TrackId engine) {
  const auto runs = index.task_runs.all(task.index());
  return !runs.empty() && index.trace.task_runs[runs.back()].track_id == engine;
}

}  // namespace

MaybeTime end_of_submit(const Index& index, const Task& task, Timestamp start) {
  if (!task.submit_ts) return {};
  const SliceId call = index.slice_at(task.submit_utid, *task.submit_ts + 1).id;
  const bool is_call = call && index.trace.slices[call].ts == *task.submit_ts &&
                       index.slices.end_of(call) - start <= kEngineReaction;
  return std::min(start, is_call ? index.slices.end_of(call) : *task.submit_ts);
}

Id<TaskRun> unrecorded_dependency(const Index& index, const TaskRun& run, Timestamp ready) {
  const Duration wait = run.ts - ready;
  const auto engines = index.engines_of_device.find(run.device);
  if (wait <= kEngineReaction || engines == index.engines_of_device.end()) return {};
  for (const TrackId engine : engines->second) {
    const Id<TaskRun> other = index.engine_runs.at(engine.index(), ready + wait / 2).id;
    if (!other) continue;
    const Duration reaction = run.ts - index.engine_runs.end_of(other);
    if (reaction >= 0 && reaction <= std::min(kEngineReaction, wait / 10)) return other;
  }
  return {};
}

bool may_wait_for_other_stream(const Index& index, const TaskRun& run, Timestamp ready) {
  const auto engines = index.engines_of_device.find(run.device);
  if (run.ts - ready <= kEngineReaction || engines == index.engines_of_device.end() ||
      !index.units.works_in_steps(index.trace.tasks[run.task_id].submit_utid)) {
    return false;
  }
  return std::ranges::any_of(engines->second, [&](TrackId engine) {
    return engine != run.track_id && index.engine_runs.overlaps(engine.index(), ready, run.ts);
  });
}

Readiness readiness_of(const Index& index, const TaskRun& run) {
  const Trace& trace = index.trace;
  const Task task = trace.tasks[run.task_id];
  Readiness ready{.submitted = end_of_submit(index, task, run.ts)};
  const auto wait_for = [&](TaskId awaited, Timestamp end, bool is_dependency = false) {
    if (std::min(end, run.ts) <= ready.released) return;
    ready.awaited = awaited;
    ready.released = std::min(end, run.ts);
    ready.is_dependency = is_dependency;
  };
  const auto wait_for_run = [&](Id<TaskRun> id) {
    if (id) wait_for(trace.task_runs[id].task_id, index.engine_runs.end_of(id));
  };

  for (const TaskId id : index.dependencies[run.task_id.index()]) {
    wait_for(id, trace.tasks[id].finish_ts.value_or(kMinTimestamp),
             !ran_on(index, id, run.track_id));
  }
  wait_for(run.task_id, index.task_runs.at(run.task_id.index(), run.ts).from);
  // An operator on the host may come between two runs.
  if (const auto op = index.operators.at(run.task_id.index(), run.ts); !op.id)
    wait_for(run.task_id, op.from);

  const auto busy = index.blocker_of(run, run.ts);
  const bool is_first = !busy.id && busy.from == kMinTimestamp;
  if (!is_first) wait_for_run(busy.id ? busy.id : index.blocker_of(run, busy.from).id);
  if (!ready.submitted && ready.awaited != run.task_id) return ready;

  wait_for_run(unrecorded_dependency(index, run, ready.ts()));
  const Duration error =
      ready.ts() == ready.released
          ? 0
          : index.error_between({.thread = task.submit_utid}, {.task = run.task_id});
  ready.is_known = !is_first && !may_wait_for_other_stream(index, run, ready.ts()) &&
                   run.ts - ready.ts() >= error &&
                   !index.has_lost({.task = run.task_id}, ready.ts(), run.ts);
  return ready;
}

}  // namespace weft::explain
