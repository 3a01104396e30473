#include "import/tidy_up.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "import/overlaps.h"

namespace weft {
namespace {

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

}  // namespace

void TidyingBuilder::give_rows_own_args() {
  Trace& rows = trace();
  if (rows.args.empty()) return;
  const uint32_t count = rows.args.column<&Arg::arg_set_id>().back().index() + 1;
  // The last is for the rows that have none, which so need no branch of their own.
  std::vector<uint8_t> is_free(count + 1, 1);
  for (const std::span sets :
       {rows.slices.column<&Slice::arg_set_id>(), rows.instants.column<&Instant::arg_set_id>(),
        rows.kernel_events.column<&KernelEvent::arg_set_id>(),
        rows.tasks.column<&Task::arg_set_id>()}) {
    for (ArgSetId& set : sets) {
      const uint32_t place = std::min(set.index(), count);
      if (std::exchange(is_free[place], place == count) != 0) continue;
      const ArgSetId shared = std::exchange(set, begin_args());
      for (const Arg arg : args_of(shared)) add_arg(arg.key, arg.value);
    }
  }
  if (std::ranges::count(is_free, 1) > 1) drop_unused_args(rows);
}

Trace TidyingBuilder::finish_untidy(const std::string& path) && {
  give_rows_own_args();
  drop_repeated_dependencies(trace());
  Trace tidy = std::move(*this).finish();
  drop_empty_async_tracks(tidy);
  note_overlaps(tidy, path);
  return tidy;
}

}  // namespace weft
