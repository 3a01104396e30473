#include "trace/window.h"

#include <algorithm>
#include <limits>

#include "trace/reorder.h"
#include "trace/trace.h"

namespace weft {
namespace {

void drop_unused_args(Trace& trace) {
  if (trace.args.empty()) return;
  std::vector<bool> used(trace.args.column<&Arg::arg_set_id>().back().index() + 1);
  const auto mark = [&](std::span<const ArgSetId> sets) {
    for (const ArgSetId set : sets) {
      if (set.index() < used.size()) used[set.index()] = true;
    }
  };
  mark(trace.slices.column<&Slice::arg_set_id>());
  mark(trace.instants.column<&Instant::arg_set_id>());
  mark(trace.kernel_events.column<&KernelEvent::arg_set_id>());
  mark(trace.tasks.column<&Task::arg_set_id>());
  filter_rows(trace, trace.args,
              [&](const Arg& arg) -> bool { return used[arg.arg_set_id.index()]; });
}

}  // namespace

void cut_to_window(Trace& trace, const Window& window) {
  if (window.is_whole()) return;
  const auto touches = [&](Timestamp first, Timestamp last) {
    return window.touches(first - trace.origin, last - trace.origin);
  };

  for_each_table(trace, [&]<typename Row>(auto, auto, Table<Row>& table) {
    if constexpr (requires(Row row) { row.dur; }) {
      filter_rows(trace, table, [&](const Row& row) {
        return touches(row.ts, row.ts + MaybeInt(row.dur).value_or(trace.end - row.ts));
      });
    } else if constexpr (requires(Row row) { row.ts; }) {
      filter_rows(trace, table, [&](const Row& row) { return touches(row.ts, row.ts); });
    }
  });
  filter_rows(trace, trace.tasks, [&](const Task& task) {
    const auto [first, last] = life_of(task);
    return first && touches(*first, *last);
  });
  drop_dangling_links(trace);
  drop_unused_args(trace);

  const Timestamp start = trace.start;
  if (window.from) trace.start = std::clamp(trace.origin + *window.from, start, trace.end);
  if (window.to) trace.end = std::clamp(trace.origin + *window.to, trace.start, trace.end);
}

}  // namespace weft
