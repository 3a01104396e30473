#include <fmt/core.h>

#include <string>

#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

/// The paths of frames that overlap would mingle on one lane, so each lies under a slice of its
/// own.
class PathPainter {
 public:
  explicit PathPainter(Scene& scene) : scene_(&scene) {
    for (const PathStep step : scene.diagnosis.critical_path.rows())
      paths_[key_of(step)].dur += step.dur;
  }

  void operator()(Id<PathStep>, const PathStep& step) {
    const Trace& trace = scene_->trace;
    const StringPool& strings = scene_->diagnosis.strings;
    const RowId row = scene_->layout.row_in_group(
        kFramesGroup, fmt::format("{} critical path", strings[step.stream]));
    Path& path = paths_[key_of(step)];
    if (!path.lane) {
      const std::string label = fmt::format("path of frame {}", step.number);
      path.lane = scene_->timeline.draw_apart(
          row, {.ts = step.ts, .dur = path.dur, .category = "weft.critical_path", .name = label});
    }

    const std::string name = fmt::format("{}: {}", strings[step.kind], strings[step.culprit]);
    std::vector<Note> notes = {
        {"number", step.number}, {"kind", strings[step.kind]}, {"culprit", strings[step.culprit]}};
    if (step.utid) notes.push_back({"thread", trace.strings[trace.threads[step.utid].name]});
    if (step.slice_id) notes.push_back({"where", trace.strings[trace.slices[step.slice_id].name]});
    if (step.other_frame_id)
      notes.push_back({"other_frame", trace.frames[step.other_frame_id].number});
    scene_->timeline.draw_nested(row,
                                 {.ts = step.ts,
                                  .dur = step.dur,
                                  .category = "weft.path_step",
                                  .name = name,
                                  .notes = notes},
                                 path.lane);
  }

 private:
  using Key = std::pair<FrameId, int64_t>;
  struct Path {
    Duration dur = 0;
    LaneId lane;
  };

  static Key key_of(const PathStep& step) { return {step.frame_id, step.number}; }

  Scene* scene_;
  std::map<Key, Path> paths_;
};

}  // namespace

void add_critical_paths(Scene& scene) {
  scene.add_source(scene.diagnosis.critical_path, PathPainter(scene));
}

}  // namespace weft::perfetto
