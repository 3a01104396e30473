// A program may hand a frame from thread to thread with a flow, and no frame scope.
#include <set>

#include "analysis/explain/thresholds.h"
#include "analysis/explain/units.h"
#include "base/hash_map.h"

namespace weft::explain {
namespace {

class FlowOwners {
 public:
  FlowOwners(const Trace& trace, std::vector<Turn>& turns)
      : trace_(trace),
        turns_(turns),
        begun_(frames_by_begin_thread(trace)),
        scopes_(timeline_by<&FrameScope::track_id>(trace.frame_scopes, trace.tracks.size())) {}

  /// Flows must come in the order in which they arrive.
  void follow(const Flow& flow) {
    const FrameId frame = owner_of(flow.slice_out);
    if (!frame) return;
    add_turn(flow.slice_out, frame);
    add_turn(flow.slice_in, frame);
  }

 private:
  static Buckets<FrameId> frames_by_begin_thread(const Trace& trace) {
    return {trace.threads.size(), [&](auto add) {
              for (const FrameId id : trace.frames.ids())
                add(trace.frames[id].begin_utid.index(), id);
            }};
  }

  FrameId in_scope(const Slice& slice) const {
    const Id<FrameScope> scope = scopes_.at(slice.track_id.index(), slice.ts + 1).id;
    return slice.frame_id || !scope ? slice.frame_id : trace_.frame_scopes[scope].frame_id;
  }

  /// The frame of its scope, or of a flow into it or a slice around it; or else the one that its
  /// thread began last.
  FrameId owner_of(SliceId id) const {
    const Slice slice = trace_.slices[id];
    if (const FrameId frame = in_scope(slice)) return frame;
    for (size_t depth = 0; id && depth < kNearestWork; id = trace_.slices[id].parent_id, ++depth) {
      if (const auto found = owners_.find(id); found != owners_.end()) return found->second;
    }
    const std::span<const FrameId> begun = begun_[trace_.tracks[slice.track_id].utid.index()];
    const auto next =
        std::ranges::lower_bound(begun, slice.ts + std::max<Duration>(slice.dur, 1), {},
                                 [&](FrameId frame) { return trace_.frames[frame].ts; });
    return next == begun.begin() ? FrameId() : *std::prev(next);
  }

  void add_turn(SliceId id, FrameId frame_id) {
    const Slice slice = trace_.slices[id];
    const Frame frame = trace_.frames[frame_id];
    const Track track = trace_.tracks[slice.track_id];
    const Timestamp from = std::max(slice.ts, frame.ts);
    const Timestamp end =
        std::min(slice.ts + slice.dur, frame.dur ? frame.ts + *frame.dur : trace_.end);
    if (track.kind != TrackKind::kThread || from >= end || in_scope(slice) ||
        !added_.emplace(id, frame_id).second) {
      return;
    }
    owners_.try_emplace(id, frame_id);
    turns_.push_back({from, end - from, track.utid, UnitId(frame_id.index())});
  }

  const Trace& trace_;
  std::vector<Turn>& turns_;
  const Buckets<FrameId> begun_;
  const Timeline<FrameScope> scopes_;
  HashMap<SliceId, FrameId> owners_;
  std::set<std::pair<SliceId, FrameId>> added_;
};

}  // namespace

void add_flow_turns(const Trace& trace, std::vector<Turn>& turns) {
  std::vector<Flow> flows;
  for (const Flow flow : trace.flows.rows()) {
    if (flow.slice_out && flow.slice_in) flows.push_back(flow);
  }
  if (flows.empty()) return;
  std::ranges::stable_sort(flows, {}, &Flow::slice_in);
  FlowOwners owners(trace, turns);
  for (const Flow& flow : flows) owners.follow(flow);
}

}  // namespace weft::explain
