#include "trace/query/busy.h"

namespace weft {

void for_each_engine_interval(const Trace& trace,
                              const std::function<void(TrackId, Interval, Id<TaskRun>)>& visit) {
  const auto kinds = trace.tracks.column<&Track::kind>();
  if (std::ranges::count(kinds, TrackKind::kEngine) == 0) return;
  const auto offer = [&](const auto& row, Id<TaskRun> run) {
    if (row.track_id && kinds[row.track_id.index()] == TrackKind::kEngine)
      visit(row.track_id, {row.ts, row.ts + row.dur}, run);
  };
  const Table<Slice>& slices = trace.slices;
  size_t next = 0;
  for (const Id<TaskRun> id : trace.task_runs.ids()) {
    const TaskRun run = trace.task_runs[id];
    for (; next < slices.size() && slices[SliceId(next)].ts < run.ts; ++next)
      offer(slices[SliceId(next)], {});
    offer(run, id);
  }
  for (; next < slices.size(); ++next) offer(slices[SliceId(next)], {});
}

}  // namespace weft
