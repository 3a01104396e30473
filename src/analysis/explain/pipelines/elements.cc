#include "analysis/explain/pipelines/elements.h"

namespace weft::explain {

Elements::Elements(const Trace& trace) : trace_(trace), category_(trace.strings.find("gstreamer")) {
  if (!category_) return;
  for (const Track track : trace.tracks.rows()) {
    if (track.kind == TrackKind::kCounter && track.category == category_)
      queues_.insert(track.name);
  }
}

}  // namespace weft::explain
