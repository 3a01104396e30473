// The edges into tasks, and from them to the threads that wait.
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/graph/readiness.h"

namespace weft::explain {
namespace {

/// A task that needs another kind of task of an earlier frame waits for its buffer.
bool is_buffer_wait(const Index& index, TaskId task, TaskId after) {
  const std::span<const UnitId> ours = index.units.of_task[task.index()];
  const std::span<const UnitId> theirs = index.units.of_task[after.index()];
  return !ours.empty() && !theirs.empty() && index.is_ahead(theirs.back(), ours.front()) &&
         index.trace.tasks[task].name != index.trace.tasks[after].name;
}

void link_start(const Index& index, TaskId id, Timestamp start, Edges& edges) {
  const Moment to{{.task = id}, start};
  const Task task = index.trace.tasks[id];
  if (task.submit_ts || task.create_ts) {
    Moment submit = submit_of(task, start);
    submit.ts = end_of_submit(index, task, start).value_or(submit.ts);
    edges.push_back({.from = submit, .to = to, .since = kMinTimestamp, .rule = Rule::kSubmit});
  }
  for (const TaskId after : index.dependencies[id.index()]) {
    const MaybeTime finish = index.trace.tasks[after].finish_ts;
    if (!finish || after == id) continue;
    edges.push_back({.from = {{.task = after}, *finish},
                     .to = to,
                     .since = kMinTimestamp,
                     .rule = is_buffer_wait(index, id, after) ? Rule::kBuffer : Rule::kDependency});
  }
}

/// A run that starts beside another did not need its engine to be free.
void link_engine(const Index& index, const TaskRun& run, Timestamp since, Edges& edges) {
  const auto idle = index.blocker_of(run, run.ts);
  const Id<TaskRun> before = idle.id ? idle.id : index.blocker_of(run, idle.from).id;
  if (!before) return;
  const TaskRun other = index.trace.task_runs[before];
  if (!other.task_id || other.task_id == run.task_id || other.ts + other.dur > run.ts) return;
  edges.push_back({.from = {{.task = other.task_id}, other.ts + other.dur},
                   .to = {{.task = run.task_id}, run.ts},
                   .since = since,
                   .rule = other.track_id == run.track_id ? Rule::kEngine : Rule::kSerialEngines});
}

/// `known` is the number of the edges that lead to the start of other runs.
void link_prompt_start(const Index& index, const TaskRun& run, size_t known, Edges& edges) {
  if (edges.size() == known) return;
  Timestamp ready = kMinTimestamp;
  for (const Edge& edge : std::span(edges).subspan(known)) ready = std::max(ready, edge.from.ts);
  const Id<TaskRun> other = unrecorded_dependency(index, run, ready);
  const TaskId task = other ? index.trace.task_runs[other].task_id : TaskId();
  const std::span<const UnitId> frames = index.units.of_task[run.task_id.index()];
  // Another frame's work is no dependency, though it may have held the same hardware.
  if (!task || task == run.task_id || frames.empty() || !index.works_for(task, frames.back()))
    return;
  edges.push_back({.from = {{.task = task}, index.engine_runs.end_of(other)},
                   .to = {{.task = run.task_id}, run.ts},
                   .since = kMinTimestamp,
                   .rule = Rule::kPromptStart});
}

}  // namespace

Moment submit_of(const Task& task, Timestamp otherwise) {
  return {{task.submit_ts ? task.submit_utid : task.create_utid},
          task.submit_ts.value_or(task.create_ts.value_or(otherwise))};
}

void link_runs(const Index& index, Edges& edges) {
  const Trace& trace = index.trace;
  edges.reserve(trace.tasks.size() + trace.task_runs.size() + trace.task_deps.size());
  for (const TaskId id : trace.tasks.ids()) {
    const std::span<const Id<TaskRun>> runs = index.task_runs.all(id.index());
    // Some formats give a task's start and finish, and no engine.
    const MaybeTime start =
        runs.empty() ? trace.tasks[id].start_ts : trace.task_runs[runs.front()].ts;
    const size_t known = edges.size();
    if (start) link_start(index, id, *start, edges);
    Timestamp since = kMinTimestamp;
    for (const Id<TaskRun> run : runs) {
      link_engine(index, trace.task_runs[run], since, edges);
      if (run == runs.front()) link_prompt_start(index, trace.task_runs[run], known, edges);
      since = index.task_runs.end_of(run);
    }
  }
}

void link_task_waits(const Index& index, Edges& edges) {
  edges.reserve(index.task_waits.size());
  for (size_t thread = 0; thread < index.task_waits.keys(); ++thread) {
    const size_t first = edges.size();
    // Waits that overlap are one wait for several tasks.
    const TaskWait* last = nullptr;
    for (const TaskWait& wait : std::views::reverse(index.task_waits[thread])) {
      if (last == nullptr || wait.end <= last->ts) last = &wait;
      edges.push_back({.from = {{.task = wait.task}, *index.trace.tasks[wait.task].finish_ts},
                       .to = {{ThreadId(thread)}, last->end},
                       .since = last->ts,
                       .rule = Rule::kTaskWait});
    }
    std::ranges::reverse(std::span(edges).subspan(first));
  }
}

}  // namespace weft::explain
