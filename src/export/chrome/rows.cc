#include "export/chrome/rows.h"

#include <fmt/core.h>

#include "export/labels.h"
#include "trace/titles.h"
#include "trace/track_work.h"

namespace weft::chrome {
namespace {

/// The time between two stages, named for what the task was in it.
struct Phase {
  std::string_view name;
  MaybeTime Task::* from;
  MaybeTime Task::* to;
};
constexpr std::array kPhases = {Phase{"created", &Task::create_ts, &Task::submit_ts},
                                Phase{"queued", &Task::submit_ts, &Task::start_ts},
                                Phase{"running", &Task::start_ts, &Task::finish_ts},
                                Phase{"finished", &Task::finish_ts, &Task::done_ts},
                                Phase{"done", &Task::done_ts, &Task::release_ts}};

}  // namespace

std::vector<Row> Rows::collect() {
  for (const FrameId id : trace_.frames.ids()) {
    const Frame frame = trace_.frames[id];
    add({Row::Kind::kStream, frame.stream.index()},
        {frame.ts, frame.dur, id.index(), Event::Kind::kFrame});
  }
  for (const TaskId id : trace_.tasks.ids()) view_ == View::kTask ? add_life(id) : add_stages(id);
  // A row that grew by doubling would touch twice the memory.
  std::vector<uint32_t> slices_on(trace_.tracks.size());
  for (const Slice slice : trace_.slices.rows())
    slices_on[slice.track_id.index()] += !slice.task_id;
  for_each_work(trace_, [&](const TrackWork& work) {
    std::vector<Event>& events = events_of(row_of(work.track, work.task));
    if (!work.task) events.reserve(slices_on[work.track.index()]);
    events.push_back({work.ts, work.dur, work.slice ? work.slice.index() : work.run.index(),
                      work.slice ? Event::Kind::kSlice : Event::Kind::kRun});
  });
  add_the_rest();
  positions_ = {};
  return std::move(rows_);
}

std::vector<Event>& Rows::events_of(Row::Key row) {
  const auto [position, is_new] = positions_.try_emplace(row, rows_.size());
  if (is_new) rows_.push_back({row});
  return rows_[position->second].events;
}

Row::Key Rows::row_of(TrackId track, TaskId task) const {
  if (task && view_ == View::kTask) return {Row::Kind::kTask, task.index()};
  const Track row = track ? trace_.tracks[track] : Track();
  if (row.kind == TrackKind::kThread) return {Row::Kind::kThread, row.utid.index()};
  return {Row::Kind::kTrack, track.index()};
}

void Rows::add_life(TaskId id) {
  const Task task = trace_.tasks[id];
  const auto [first, last] = life_of(task);
  if (!first) return;
  const Row::Key row{Row::Kind::kTask, id.index()};
  add(row, {*first, *last - *first, id.index(), Event::Kind::kLife});
  for (uint8_t part = 0; const Phase& phase : kPhases) {
    const MaybeTime from = task.*phase.from;
    const MaybeTime to = task.*phase.to;
    if (from && to && *from <= *to)
      add(row, {*from, *to - *from, id.index(), Event::Kind::kPhase, part});
    ++part;
  }
  if (task.wait_ts) add(row, {*task.wait_ts, {}, id.index(), Event::Kind::kWait});
}

void Rows::add_stages(TaskId id) {
  const Task task = trace_.tasks[id];
  for (uint8_t part = 0; const TaskStage& stage : kTaskStages) {
    if (task.*stage.ts && task.*stage.thread) {
      add({Row::Kind::kThread, (task.*stage.thread).index()},
          {*(task.*stage.ts), {}, id.index(), Event::Kind::kStage, part});
    }
    ++part;
  }
}

void Rows::add_the_rest() {
  const auto add_all = [&]<typename Source>(const Table<Source>& table, Event::Kind kind,
                                            auto place) {
    for (const Id<Source> id : table.ids()) {
      const Source source = table[id];
      if (const std::optional<Row::Key> row = place(source))
        add(*row, {source.ts, Lasting<Source> ? length_of(source) : MaybeInt(), id.index(), kind});
    }
  };
  const auto on_its_track = [&](const auto& source) { return row_of(source.track_id); };
  add_all(trace_.stalls, Event::Kind::kStall,
          [&](const Stall& stall) { return row_of(stall.track_id, stall.task_id); });
  add_all(trace_.instants, Event::Kind::kInstant, on_its_track);
  add_all(trace_.logs, Event::Kind::kLog, on_its_track);
  add_all(trace_.sched, Event::Kind::kSched, [](const Sched& sched) {
    return sched.utid ? std::optional(Row::Key{Row::Kind::kCpu, sched.cpu}) : std::nullopt;
  });
  add_all(trace_.losses, Event::Kind::kLoss,
          [](const Loss&) { return Row::Key{Row::Kind::kLosses, 0}; });
}

std::string Rows::title(Row::Key row) const {
  switch (row.kind) {
    case Row::Kind::kStream: return std::string(trace_.strings[StringId(row.index)]);
    case Row::Kind::kTask: {
      const Task task = trace_.tasks[TaskId(row.index)];
      const std::string_view name = trace_.strings[task.name];
      return task.frame_id ? fmt::format("{}, frame {}", name, trace_.frames[task.frame_id].number)
                           : fmt::format("{}, task {}", name, row.index);
    }
    case Row::Kind::kThread: return title_of(trace_, ThreadId(row.index));
    case Row::Kind::kTrack: return title_of(trace_, TrackId(row.index));
    case Row::Kind::kCpu: return fmt::format("CPU {}", row.index);
    case Row::Kind::kLosses: break;
  }
  return "Losses";
}

Details Rows::describe(const Event& event, std::deque<std::string>& made) const {
  const StringPool& text = trace_.strings;
  const auto source = [&]<typename Source>(const Table<Source>& table) {
    return table[Id<Source>(event.index)];
  };
  const auto ran_on = [&](TrackId track, TaskId task) {
    return task && view_ == View::kTask ? track : TrackId();
  };
  switch (event.kind) {
    case Event::Kind::kFrame:
      return {made.emplace_back(label_of(source(trace_.frames))),
              "weft.frame",
              {},
              FrameId(event.index)};
    case Event::Kind::kLife: {
      const Task task = source(trace_.tasks);
      return {text[task.name], "weft.task", task.arg_set_id, task.frame_id, TaskId(event.index)};
    }
    case Event::Kind::kPhase: return {kPhases[event.part].name, "weft.task_stage"};
    case Event::Kind::kWait: return {"wait", "weft.task_stage"};
    case Event::Kind::kStage: {
      const Task task = source(trace_.tasks);
      return {made.emplace_back(label_of(kTaskStages[event.part], text[task.name])),
              "weft.task_stage",
              {},
              task.frame_id,
              TaskId(event.index)};
    }
    case Event::Kind::kSlice: {
      const Slice slice = source(trace_.slices);
      return {text[slice.name], text[slice.category], slice.arg_set_id,
              slice.frame_id,   slice.task_id,        ran_on(slice.track_id, slice.task_id),
              slice.incomplete};
    }
    case Event::Kind::kRun: {
      const TrackWork run = work_of(trace_, Id<TaskRun>(event.index));
      return {text[run.name], "weft.task_run", run.args,
              run.frame,      run.task,        ran_on(run.track, run.task),
              run.incomplete};
    }
    case Event::Kind::kStall: {
      const Stall stall = source(trace_.stalls);
      return {.name = made.emplace_back(label_of(stall)),
              .category = "weft.stall",
              .task = stall.task_id,
              .ran_on = ran_on(stall.track_id, stall.task_id)};
    }
    case Event::Kind::kInstant: {
      const Instant instant = source(trace_.instants);
      return {text[instant.name], text[instant.category], instant.arg_set_id};
    }
    case Event::Kind::kLog: {
      const Log log = source(trace_.logs);
      return {text[log.message], made.emplace_back(fmt::format("weft.log.{}", name_of(log.level)))};
    }
    case Event::Kind::kSched:
      return {made.emplace_back(title_of(trace_, source(trace_.sched).utid)), "weft.sched"};
    case Event::Kind::kLoss: break;
  }
  return {made.emplace_back(fmt::format("events lost: {}", text[source(trace_.losses).source])),
          "weft.loss"};
}

}  // namespace weft::chrome
