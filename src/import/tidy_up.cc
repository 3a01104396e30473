#include "import/tidy_up.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "trace/reorder.h"

namespace weft {

void give_rows_own_args(TraceBuilder& builder) {
  Trace& trace = builder.trace();
  if (trace.args.empty()) return;
  std::vector<bool> is_taken(trace.args.column<&Arg::arg_set_id>().back().index() + 1);
  for (const std::span sets :
       {trace.slices.column<&Slice::arg_set_id>(), trace.instants.column<&Instant::arg_set_id>(),
        trace.kernel_events.column<&KernelEvent::arg_set_id>(),
        trace.tasks.column<&Task::arg_set_id>()}) {
    for (ArgSetId& set : sets) {
      if (set.index() >= is_taken.size()) continue;
      if (!is_taken[set.index()]) {
        is_taken[set.index()] = true;
        continue;
      }
      const ArgSetId shared = std::exchange(set, builder.begin_args());
      for (const Arg arg : trace.args_of(shared)) builder.add_arg(arg.key, arg.value);
    }
  }
  drop_unused_args(trace);
}

void drop_repeated_dependencies(Trace& trace) {
  std::unordered_set<uint64_t> seen;
  filter_rows(trace, trace.task_deps, [&](const TaskDep& dep) {
    return seen.insert(uint64_t{dep.task_id.index()} << 32 | dep.after_task_id.index()).second;
  });
}

void drop_empty_async_tracks(Trace& trace) {
  const auto kinds = trace.tracks.column<&Track::kind>();
  if (std::ranges::find(kinds, TrackKind::kAsync) == kinds.end()) return;
  std::vector<bool> is_used(kinds.size());
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (requires(Row row) { row.track_id; }) {
      for (const TrackId track : table.template column<&Row::track_id>()) {
        if (track) is_used[track.index()] = true;
      }
    }
  });
  std::vector<TrackId> kept;
  for (const TrackId id : trace.tracks.ids()) {
    if (is_used[id.index()] || kinds[id.index()] != TrackKind::kAsync) kept.push_back(id);
  }
  if (kept.size() != kinds.size()) select_rows(trace, trace.tracks, kept);
}

}  // namespace weft
