#include "trace/reorder.h"

namespace weft {

void drop_dangling_links(Trace& trace) {
  filter_rows(trace, trace.flows, [](const Flow& flow) { return flow.has_both_ends(); });
  filter_rows(trace, trace.task_deps,
              [](const TaskDep& dep) { return dep.task_id && dep.after_task_id; });
  filter_rows(trace, trace.task_frames,
              [](const TaskFrame& link) { return link.task_id && link.frame_id; });
}

void drop_unused_args(Trace& trace) {
  if (trace.args.empty()) return;
  const std::span sets_of_args = trace.args.column<&Arg::arg_set_id>();
  const uint32_t beyond = sets_of_args.back().index() + 1;
  Pages pages;
  const std::span is_used = pages.array_of<bool>(size_t{beyond} + 1);
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (!std::is_same_v<Row, Arg>) {
      table.for_each_column([&]<typename Cell>(const Column&, std::span<const Cell> column) {
        if constexpr (std::is_same_v<Cell, ArgSetId>) {
          for (const ArgSetId set : column) is_used[std::min(set.index(), beyond)] = true;
        }
      });
    }
  });
  filter_ids(trace, trace.args,
             [=](Id<Arg> id) { return is_used[sets_of_args[id.index()].index()]; });
}

}  // namespace weft
