#include "trace/track_work.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace weft {
namespace {

struct Twins {
  std::vector<bool> slices;
  std::vector<bool> runs;
};

Twins find_twins(const Trace& trace) {
  const auto key_of = [](const auto& row) {
    return std::tuple(row.ts, row.task_id, row.dur, row.track_id);
  };
  const auto key_of_run = [&](Id<TaskRun> id) { return key_of(trace.task_runs[id]); };
  std::vector<Id<TaskRun>> runs;
  std::ranges::copy(trace.task_runs.ids(), std::back_inserter(runs));
  if (!std::ranges::is_sorted(runs, {}, key_of_run)) std::ranges::stable_sort(runs, {}, key_of_run);

  Twins twins{std::vector<bool>(trace.slices.size()), std::vector<bool>(runs.size())};
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    if (!slice.task_id || slice.name != trace.tasks[slice.task_id].name) continue;
    const auto run = std::ranges::lower_bound(runs, key_of(slice), {}, key_of_run);
    if (run == runs.end() || key_of_run(*run) != key_of(slice) || twins.runs[run->index()])
      continue;
    twins.runs[run->index()] = true;
    twins.slices[id.index()] = true;
  }
  return twins;
}

TrackWork::Kind kind_of(const Trace& trace, const Slice& slice) {
  using enum TrackWork::Kind;
  if (slice.task_id) return kOperator;
  const Track track = trace.tracks[slice.track_id];
  if (track.kind != TrackKind::kEngine) return kScope;
  return slice.name == track.name ? kTarget : kOperator;
}

}  // namespace

TrackWork work_of(const Trace& trace, Id<TaskRun> id) {
  const TaskRun run = trace.task_runs[id];
  const Task task = run.task_id ? trace.tasks[run.task_id] : Task{.name = run.engine};
  return {.kind = TrackWork::Kind::kRun,
          .ts = run.ts,
          .dur = run.dur,
          .name = task.name,
          .track = run.track_id,
          .frame = task.frame_id,
          .task = run.task_id,
          .args = task.arg_set_id,
          .incomplete = run.incomplete,
          .run = id};
}

void for_each_work(const Trace& trace, const std::function<void(const TrackWork&)>& visit) {
  const Twins twins = find_twins(trace);
  size_t next_run = 0;
  const auto visit_runs_while = [&](auto is_due) {
    for (; next_run < trace.task_runs.size(); ++next_run) {
      const TaskRun run = trace.task_runs[Id<TaskRun>(next_run)];
      if (!is_due(run)) break;
      if (!twins.runs[next_run]) visit(work_of(trace, Id<TaskRun>(next_run)));
    }
  };
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    visit_runs_while([&](const TaskRun& run) {
      return run.ts < slice.ts ||
             (run.ts == slice.ts && (run.track_id != slice.track_id || run.dur >= slice.dur));
    });
    visit({twins.slices[id.index()] ? TrackWork::Kind::kRun : kind_of(trace, slice), slice.ts,
           slice.dur, slice.name, slice.category, slice.track_id, slice.frame_id, slice.task_id, id,
           slice.arg_set_id, slice.incomplete});
  }
  visit_runs_while([](const TaskRun&) { return true; });
}

}  // namespace weft
