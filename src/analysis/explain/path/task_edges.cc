// The walk along a task: its runs, its dependencies and its collectives.
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/graph/readiness.h"
#include "analysis/explain/path/path_finder.h"
#include "analysis/explain/path/tasks.h"

namespace weft::explain {

Lane PathFinder::cross_to_task(const Edge& edge, Timestamp floor, Timestamp arrived) {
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

Lane PathFinder::along_task(TaskId task, Timestamp floor) {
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

void PathFinder::through_run(const TaskRun& run, Timestamp floor) {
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

void PathFinder::wait_for_other_rank(const Edge& edge, Timestamp floor) {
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

Lane PathFinder::before_first_run(const TaskRun& run, Timestamp floor) {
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

const Edge* PathFinder::last_dependency(const TaskRun& run, Timestamp since) const {
  for (const Edge& edge :
       std::views::reverse(edges_until(graph_.into({.task = run.task_id}), run.ts)) |
           std::views::take(Index::kLargestPool)) {
    if (kind_of(edge.rule) != EdgeKind::kDependency && edge.rule != Rule::kBuffer) continue;
    if (edge.from.ts <= since) break;
    if (!is_merely_ahead(trail_, edge.from.lane.task, run)) return &edge;
  }
  return nullptr;
}

}  // namespace weft::explain
