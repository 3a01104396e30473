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

}  // namespace weft
