#include "trace/reorder.h"

namespace weft {

void drop_dangling_links(Trace& trace) {
  filter_rows(trace, trace.flows, [](const Flow& flow) { return flow.slice_out && flow.slice_in; });
  filter_rows(trace, trace.task_deps,
              [](const TaskDep& dep) { return dep.task_id && dep.after_task_id; });
  filter_rows(trace, trace.task_frames,
              [](const TaskFrame& link) { return link.task_id && link.frame_id; });
}

}  // namespace weft
