#include "trace/nesting.h"

#include "base/parallel.h"

namespace weft {
namespace {

void find_parents(Trace& trace, size_t begin, size_t end) {
  Table<Slice>& slices = trace.slices;
  Enclosing parents(slices, trace.tracks.size());
  const Timestamp from = slices[SliceId(begin)].ts;
  for (size_t index = 0; index < begin; ++index) {
    const Slice earlier = slices[SliceId(index)];
    if (earlier.ts + earlier.dur >= from) parents.admit(SliceId(index));
  }
  // Until the first child, these columns stay untouched.
  size_t deepest = 0;
  for (size_t index = begin; index < end; ++index) {
    const SliceId id(index);
    const auto [parent, depth] = parents.admit(id);
    deepest = std::max(deepest, depth);
    if (deepest == 0) continue;
    slices.at<&Slice::parent_id>(id) = parent;
    slices.at<&Slice::depth>(id) = static_cast<uint16_t>(std::min<size_t>(depth, UINT16_MAX));
  }
}

void find_work(Trace& trace, size_t begin, size_t end) {
  Table<Slice>& slices = trace.slices;
  Enclosing frame_scopes(trace.frame_scopes, trace.tracks.size());
  Enclosing task_scopes(trace.task_scopes, trace.tracks.size());
  for (size_t index = begin; index < end; ++index) {
    const SliceId id(index);
    Slice slice = slices[id];
    if (!slice.task_id) {
      if (const auto scope = task_scopes.find(slice.track_id, slice.ts, slice.ts + slice.dur)) {
        slice.task_id = slices.at<&Slice::task_id>(id) = trace.task_scopes[scope].task_id;
      }
    }
    // An operator works for its task's frame, whatever the thread was doing around it.
    if (!slice.frame_id && slice.task_id) slice.frame_id = trace.tasks[slice.task_id].frame_id;
    if (!slice.frame_id) {
      if (const auto scope = frame_scopes.find(slice.track_id, slice.ts, slice.ts + slice.dur)) {
        slice.frame_id = trace.frame_scopes[scope].frame_id;
      }
    }
    if (slice.frame_id) slices.at<&Slice::frame_id>(id) = slice.frame_id;
  }
}

}  // namespace

void nest_slices(Trace& trace) {
  const bool has_work = !trace.frames.empty() || !trace.task_scopes.empty();
  // Each run first looks through the rows before it, and has a stack for each track, so there
  // should be few. Where they are cut changes nothing.
  const size_t count = trace.slices.size();
  const size_t step =
      std::max({kRowsPerThread, 8 * trace.tracks.size(), count / thread_count() + 1});
  in_parallel_runs(count, step, [&](size_t begin, size_t end) {
    find_parents(trace, begin, end);
    if (has_work) find_work(trace, begin, end);
  });
}

}  // namespace weft
