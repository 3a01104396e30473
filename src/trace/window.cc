#include "trace/window.h"

#include <algorithm>
#include <limits>

#include "trace/reorder.h"
#include "trace/trace.h"

namespace weft {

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
