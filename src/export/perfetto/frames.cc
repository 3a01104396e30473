#include <fmt/core.h>

#include <string>

#include "export/labels.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

std::vector<Note> notes_of(const Trace& trace, FrameId id) {
  const Frame frame = trace.frames[id];
  std::vector<Note> notes = {{"frame_id", int64_t{id.index()}},
                             {"stream", trace.strings[frame.stream]},
                             {"number", frame.number},
                             {"status", name_of(frame.status)}};
  if (frame.deadline_ns) notes.push_back({"deadline_ns", *frame.deadline_ns});
  return notes;
}

void draw_frame(Scene& scene, FrameId id, const Frame& frame) {
  const std::string_view stream = scene.trace.strings[frame.stream];
  const std::string label = label_of(frame);
  std::vector<Note> notes = notes_of(scene.trace, id);
  if (frame.begin_utid) notes.push_back({"begin_utid", int64_t{frame.begin_utid.index()}});
  if (frame.end_utid) notes.push_back({"end_utid", int64_t{frame.end_utid.index()}});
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
  const std::string label = label_of(scene.trace.frames[scope.frame_id]);
  const std::vector<Note> notes = notes_of(scene.trace, scope.frame_id);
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
