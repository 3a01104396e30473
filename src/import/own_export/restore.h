// Weft's Perfetto export draws frames, tasks and the like as slices of categories "weft.*", and
// spreads a track over lanes. This undoes that, so that an export reads back as the trace it was.
#pragma once

#include <span>

#include "trace/builder.h"

namespace weft::own_export {

/// What a descriptor's fields of trace/perfetto_marks.h say about its track.
struct MarkedTrack {
  TrackId track;  // none if it has no events
  ProcessId process;
  TrackId lane_of;
  StringId device;
  bool is_engine = false;
  bool is_kernel_only = false;
  MaybeInt utid;
  MaybeInt upid;
};

/// For a builder with all of an export in it. Lanes stay, as empty tracks.
void restore(std::span<const MarkedTrack> marks, TraceBuilder& builder);

}  // namespace weft::own_export
