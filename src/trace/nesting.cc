#include "trace/nesting.h"

#include <limits>

namespace weft {

void nest_slices(Trace& trace) {
  Table<Slice>& slices = trace.slices;
  Enclosing parents(slices, trace.tracks.size());
  Enclosing frame_scopes(trace.frame_scopes, trace.tracks.size());
  Enclosing task_scopes(trace.task_scopes, trace.tracks.size());

  for (const SliceId id : slices.ids()) {
    Slice slice = slices[id];
    const Timestamp end = slice.ts + slice.dur;
    if (const SliceId parent = parents.find_among_admitted(slice.track_id, slice.ts, end)) {
      slices.at<&Slice::parent_id>(id) = parent;
      slices.at<&Slice::depth>(id) = static_cast<uint16_t>(
          std::min<int>(slices[parent].depth + 1, std::numeric_limits<uint16_t>::max()));
    }
    parents.admit_next();

    if (!slice.task_id && !trace.task_scopes.empty()) {
      if (const auto scope = task_scopes.find(slice.track_id, slice.ts, end)) {
        slice.task_id = slices.at<&Slice::task_id>(id) = trace.task_scopes[scope].task_id;
      }
    }
    // An operator works for its task's frame, whatever the thread was doing around it.
    if (!slice.frame_id && slice.task_id) slice.frame_id = trace.tasks[slice.task_id].frame_id;
    if (!slice.frame_id && !trace.frame_scopes.empty()) {
      if (const auto scope = frame_scopes.find(slice.track_id, slice.ts, end)) {
        slice.frame_id = trace.frame_scopes[scope].frame_id;
      }
    }
    if (slice.frame_id) slices.at<&Slice::frame_id>(id) = slice.frame_id;
  }
}

}  // namespace weft
