#include <fmt/core.h>

#include <string>

#include "export/labels.h"
#include "export/perfetto/row_notes.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

void draw_frame(Scene& scene, FrameId id, const Frame& frame) {
  const std::string_view stream = scene.trace.strings[frame.stream];
  const std::string label = label_of(frame);
  const std::vector<Note> notes = notes_of(scene.trace, frame, {{"frame_id", int64_t{id.index()}}});
  scene.timeline.draw_apart(
      scene.layout.row_in_group(kFramesGroup, stream),
      {.ts = frame.ts, .dur = frame.dur, .category = "weft.frame", .name = label, .notes = notes});
  if (frame.status == FrameStatus::kOk) return;
  // One bad frame among thousands is less than a pixel wide, but a mark keeps its size.
  scene.timeline.draw_apart(
      scene.layout.row_in_group(kFramesGroup, fmt::format("{} alerts", stream)),
      {.ts = frame.ts, .category = "weft.frame_alert", .name = label, .notes = notes});
}

void draw_scope(Scene& scene, const FrameScope& scope) {
  if (!scope.frame_id) return;
  const Frame frame = scene.trace.frames[scope.frame_id];
  const std::string label = label_of(frame);
  const std::vector<Note> notes = notes_of(scene.trace, frame, notes_of(scene.trace, scope));
  scene.timeline.draw_nested(scene.layout.row_of(scope.track_id), {.ts = scope.ts,
                                                                   .dur = scope.dur,
                                                                   .category = "weft.frame_scope",
                                                                   .name = label,
                                                                   .notes = notes});
}

}  // namespace

void add_frames(Scene& scene) {
  scene.add_source(scene.trace.frames,
                   [&](FrameId id, const Frame& frame) { draw_frame(scene, id, frame); });
  scene.add_source(scene.trace.frame_scopes,
                   [&](auto, const FrameScope& scope) { draw_scope(scene, scope); });
}

}  // namespace weft::perfetto
