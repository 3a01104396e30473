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
    if constexpr (Timed<Row>) {
      filter_rows(trace, table, [&](const Row& row) {
        const Timestamp begin = begin_of(row);
        return touches(begin, begin + length_of(row).value_or(trace.end - begin));
      });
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
