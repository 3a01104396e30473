#include <tuple>

#include "export/groups.h"
#include "export/perfetto/kernel.h"
#include "export/perfetto/row_notes.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

/// Whether its end is written before its start.
bool is_backward(const Trace& trace, const Flow& flow) {
  const auto place = [&](SliceId slice, InstantId instant) {
    return std::tuple(slice ? trace.slices[slice].ts : trace.instants[instant].ts, slice, instant);
  };
  return place(flow.slice_in, flow.instant_in) < place(flow.slice_out, flow.instant_out);
}

// One id can only make a chain, and a slice may start several arrows, so each arrow has its own.
template <typename Row>
SortedPairs<Id<Row>, FlowId> flows_by(const Trace& trace, Id<Row> Flow::* out, Id<Row> Flow::* in) {
  std::vector<std::pair<Id<Row>, FlowId>> ends;
  for (const Id<Flow> id : trace.flows.ids()) {
    const Flow flow = trace.flows[id];
    const FlowKind kind =
        is_backward(trace, flow) ? FlowKind::kProgramBackward : FlowKind::kProgram;
    for (const Id<Row> row : {flow.*out, flow.*in}) {
      if (row) ends.emplace_back(row, flow_id(kind, id.index()));
    }
  }
  return SortedPairs(std::move(ends));
}

class SliceDrawer {
 public:
  explicit SliceDrawer(Scene& scene)
      : scene_(scene),
        flows_of_(flows_by(scene.trace, &Flow::slice_out, &Flow::slice_in)),
        lanes_(scene.trace.slices.size()) {}

  void operator()(SliceId id, const Slice& slice) {
    notes_.clear();
    add_notes_of(scene_.trace, slice, notes_);
    lanes_[id.index()] = scene_.timeline.draw_nested(
        scene_.layout.row_of(slice.track_id),
        {slice.ts, slice.dur, slice.category, slice.name, slice.arg_set_id, notes_, flows_of_[id]},
        lane_around(slice));
  }

 private:
  // Where runs overlap, the slice around an operator may be another task's.
  LaneId lane_around(const Slice& slice) const {
    const LaneId parent = slice.parent_id ? lanes_[slice.parent_id.index()] : LaneId();
    if (parent && scene_.trace.slices[slice.parent_id].task_id == slice.task_id) return parent;
    const LaneId run = scene_.lane_of_run(slice.task_id, slice.track_id);
    return run ? run : parent;
  }

  Scene& scene_;
  SortedPairs<SliceId, FlowId> flows_of_;
  std::vector<LaneId> lanes_;  // by slice
  std::vector<Note> notes_;
};

}  // namespace

void add_slices(Scene& scene) {
  const Trace& trace = scene.trace;
  scene.add_source(trace.slices, SliceDrawer(scene));

  scene.add_source(trace.instants, [&, flows_of =
                                           flows_by(trace, &Flow::instant_out, &Flow::instant_in)](
                                       InstantId id, const Instant& instant) {
    const std::vector<Note> notes = notes_of(trace, instant);
    scene.timeline.draw_nested(scene.layout.row_of(instant.track_id), {.ts = instant.ts,
                                                                       .category = instant.category,
                                                                       .name = instant.name,
                                                                       .args = instant.arg_set_id,
                                                                       .notes = notes,
                                                                       .flows = flows_of[id]});
  });

  scene.add_source(trace.counters, [&](auto, const Counter& counter) {
    if (is_cpu_state(trace, counter.track_id)) return;
    scene.timeline.sample(scene.layout.row_of(counter.track_id), counter.ts, counter.value);
  });
}

}  // namespace weft::perfetto
