// A task's stages are marks on the threads where they happened, and its runs are slices on engines.
// One flow goes through them all, so selecting any of them shows the whole life.
//
// The UI follows arrows as far as they go. Arrows from run to run would therefore light up every
// task of an in-order queue. So a dependency starts at a "finish" mark, which no arrow enters.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "export/groups.h"
#include "export/labels.h"
#include "export/perfetto/row_notes.h"
#include "export/perfetto/sources.h"

namespace weft::perfetto {
namespace {

using RunId = Id<TaskRun>;

/// The ends of a task's work on engines.
struct Runs {
  RunId first;
  RunId last;            // the one that ends last
  RunId ahead_of_first;  // on the same engine
};

std::vector<Runs> runs_by_task(const Trace& trace) {
  const auto end_of = [&](RunId id) { return trace.task_runs[id].ts + trace.task_runs[id].dur; };
  std::vector<Runs> all(trace.tasks.size());
  std::vector<RunId> latest_on_track(trace.tracks.size());
  for (const RunId id : trace.task_runs.ids()) {
    const TaskRun run = trace.task_runs[id];
    const RunId ahead = std::exchange(latest_on_track[run.track_id.index()], id);
    if (!run.task_id) continue;
    Runs& runs = all[run.task_id.index()];
    if (!runs.first) runs = {id, id, ahead};
    if (end_of(id) >= end_of(runs.last)) runs.last = id;
  }
  return all;
}

template <typename Ids, typename Describe>
std::string list_of(const Ids& ids, Describe describe) {
  std::string list;
  for (const auto id : ids) list += (list.empty() ? "" : ", ") + describe(id);
  return list;
}

class TaskDrawer {
 public:
  explicit TaskDrawer(Scene& scene)
      : scene_(scene), trace_(scene.trace), runs_(runs_by_task(trace_)) {
    index_frames();
    index_dependencies();
  }

  /// When the task's last run ends, if an arrow starts there.
  MaybeTime finish_of(TaskId id) const {
    const RunId last = runs_[id.index()].last;
    if (!last || arrows_from_[id].empty()) return {};
    return trace_.task_runs[last].ts + trace_.task_runs[last].dur;
  }

  void draw_run(RunId id, const TaskRun& run) {
    const RowId row = scene_.layout.row_of(run.track_id);
    Event event{.ts = run.ts, .dur = run.dur, .category = "weft.task_run", .name = "task"};
    std::vector<Note> notes = notes_of(trace_, run);
    std::vector<FlowId> flows;
    if (run.task_id) {
      event.name = trace_.tasks[run.task_id].name;
      event.args = trace_.tasks[run.task_id].arg_set_id;
      notes = describe(run.task_id, std::move(notes));
      flows.push_back(flow_id(FlowKind::kTaskLife, run.task_id.index()));
      if (id == runs_[run.task_id.index()].first) {
        std::ranges::copy(arrows_to_[run.task_id], std::back_inserter(flows));
      }
    }
    event.notes = notes;
    event.flows = flows;
    const LaneId lane = scene_.timeline.draw_apart(row, event);
    scene_.run_lanes[{run.task_id, run.track_id}] = lane;
  }

  void draw_stage(TaskId id, const TaskStage& stage) {
    const Task task = trace_.tasks[id];
    const std::string label = label_of(stage, trace_.strings[task.name]);
    // Runs carry a task's details. One that never ran has only its stages for that.
    const bool ran = static_cast<bool>(runs_[id.index()].first);
    const std::vector<Note> notes = ran ? std::vector{id_note(id)} : describe(id, {id_note(id)});
    const std::array flows = {flow_id(FlowKind::kTaskLife, id.index())};
    scene_.timeline.draw_nested(scene_.layout.row_of(task.*stage.thread),
                                {.ts = *(task.*stage.ts),
                                 .category = "weft.task_stage",
                                 .name = label,
                                 .args = ran ? ArgSetId() : task.arg_set_id,
                                 .notes = notes,
                                 .flows = flows});
  }

  void draw_finish(TaskId id) {
    const TrackId engine = trace_.task_runs[runs_[id.index()].last].track_id;
    const std::string label = fmt::format("finish {}", trace_.strings[trace_.tasks[id].name]);
    const std::array notes = {id_note(id)};
    scene_.timeline.draw_apart(scene_.layout.row_of(engine), {.ts = *finish_of(id),
                                                              .category = "weft.task_dep",
                                                              .name = label,
                                                              .notes = notes,
                                                              .flows = arrows_from_[id]});
  }

  void draw_scope(const TaskScope& scope) {
    if (!scope.task_id) return;
    const std::vector<Note> notes = notes_of(trace_, scope);
    scene_.timeline.draw_nested(scene_.layout.row_of(scope.track_id),
                                {.ts = scope.ts,
                                 .dur = scope.dur,
                                 .category = "weft.task_scope",
                                 .name = trace_.tasks[scope.task_id].name,
                                 .notes = notes});
  }

  void draw_stall(const Stall& stall) {
    const std::string label = label_of(stall);
    const std::vector<Note> notes = notes_of(trace_, stall);
    scene_.timeline.draw_nested(
        scene_.layout.row_of(stall.track_id),
        {.ts = stall.ts, .dur = stall.dur, .category = "weft.stall", .name = label, .notes = notes},
        scene_.lane_of_run(stall.task_id, stall.track_id));
  }

 private:
  static Note id_note(TaskId id) { return {"task_id", int64_t{id.index()}}; }

  void index_frames() {
    std::vector<std::pair<TaskId, FrameId>> frames;
    for (const TaskFrame link : trace_.task_frames.rows()) {
      frames.emplace_back(link.task_id, link.frame_id);
    }
    frames_of_ = SortedPairs(std::move(frames));
  }

  void index_dependencies() {
    std::vector<std::pair<TaskId, TaskId>> after;
    for (const TaskDep dep : trace_.task_deps.rows()) {
      after.emplace_back(dep.task_id, dep.after_task_id);
    }
    after_ = SortedPairs(std::move(after));

    std::vector<std::pair<TaskId, FlowId>> from;
    std::vector<std::pair<TaskId, FlowId>> to;
    for (const TaskId task : trace_.tasks.ids()) {
      const Runs& runs = runs_[task.index()];
      for (const TaskId earlier : after_[task]) {
        const RunId cause = runs_[earlier.index()].last;
        // That a run follows its neighbour on the engine needs no arrow.
        if (!runs.first || !cause || cause == runs.ahead_of_first) continue;
        const FlowId arrow = flow_id(FlowKind::kDependency, static_cast<uint32_t>(from.size()));
        from.emplace_back(earlier, arrow);
        to.emplace_back(task, arrow);
      }
    }
    arrows_from_ = SortedPairs(std::move(from));
    arrows_to_ = SortedPairs(std::move(to));
  }

  /// Adds to `notes` some that are valid until the next call.
  std::vector<Note> describe(TaskId id, std::vector<Note> notes) {
    const Task task = trace_.tasks[id];
    frames_text_ = list_of(frames_of_[id], [&](FrameId frame) {
      return fmt::format("{} {}", trace_.strings[trace_.frames[frame].stream],
                         trace_.frames[frame].number);
    });
    after_text_ = list_of(after_[id], [&](TaskId earlier) {
      return fmt::format("{} (task {})", trace_.strings[trace_.tasks[earlier].name],
                         earlier.index());
    });
    const auto number = [](auto row) { return std::to_string(row.index()); };
    frame_ids_text_ = list_of(frames_of_[id], number);
    after_ids_text_ = list_of(after_[id], number);
    Task noted = task;
    // Its runs show these.
    if (runs_[id.index()].first) noted.start_ts = noted.finish_ts = MaybeTime();
    add_notes_of(trace_, noted, notes);
    if (frames_of_[id].size() > 1) notes.push_back({"frame_ids", frame_ids_text_});
    if (!after_text_.empty()) notes.push_back({"after_ids", after_ids_text_});
    if (!frames_text_.empty()) notes.push_back({"frame", frames_text_});
    if (!after_text_.empty()) notes.push_back({"after", after_text_});
    if (task.submit_ts && task.start_ts) {
      notes.push_back({"queue_ns", *task.start_ts - *task.submit_ts});
    }
    return notes;
  }

  Scene& scene_;
  const Trace& trace_;
  std::vector<Runs> runs_;  // by task
  SortedPairs<TaskId, FrameId> frames_of_;
  SortedPairs<TaskId, TaskId> after_;
  SortedPairs<TaskId, FlowId> arrows_from_;
  SortedPairs<TaskId, FlowId> arrows_to_;
  std::string frames_text_;
  std::string after_text_;
  std::string frame_ids_text_;
  std::string after_ids_text_;
};

/// One mark for each task that `time_of` has a time for.
template <typename TimeOf, typename Draw>
void add_marks(Scene& scene, bool precede_runs, const TimeOf& time_of, const Draw& draw) {
  const auto marks = in_order_of_time(scene.trace.tasks, time_of);
  const Duration rank = precede_runs ? Position::kBeforeAll : 0;
  scene.add_source(
      marks->size(), [=](size_t index) { return Position{(*marks)[index].first, rank}; },
      [=](size_t index) { draw((*marks)[index].second); });
}

}  // namespace

void add_tasks(Scene& scene) {
  const Trace& trace = scene.trace;
  const auto drawer = std::make_shared<TaskDrawer>(scene);
  scene.add_source(trace.task_runs,
                   [drawer](RunId id, const TaskRun& run) { drawer->draw_run(id, run); });
  scene.add_source(trace.task_scopes,
                   [drawer](auto, const TaskScope& scope) { drawer->draw_scope(scope); });
  scene.add_source(trace.stalls, [drawer](auto, const Stall& stall) { drawer->draw_stall(stall); });
  for (const TaskStage& stage : kTaskStages) {
    add_marks(
        scene, stage.precedes_runs,
        [&trace, &stage](TaskId id) { return trace.tasks[id].*stage.ts; },
        [drawer, &stage](TaskId id) { drawer->draw_stage(id, stage); });
  }
  add_marks(
      scene, true, [drawer](TaskId id) { return drawer->finish_of(id); },
      [drawer](TaskId id) { drawer->draw_finish(id); });
}

}  // namespace weft::perfetto
