#include "import/own_export/work.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "import/common/limits.h"

namespace weft::own_export {
namespace {

struct Stage {
  std::string_view prefix;
  MaybeTime Task::* ts;
  ThreadId Task::* thread;
};

constexpr std::array kStages = {
    Stage{"create ", &Task::create_ts, &Task::create_utid},
    Stage{"submit ", &Task::submit_ts, &Task::submit_utid},
    Stage{"wait ", &Task::wait_ts, &Task::wait_utid},
    Stage{"done ", &Task::done_ts, &Task::done_utid},
    Stage{"release ", &Task::release_ts, &Task::release_utid},
};

/// Of "3, 5".
std::vector<int64_t> numbers_in(std::string_view list) {
  std::vector<int64_t> numbers;
  const char* end = list.data() + list.size();
  for (const char* next = list.data(); next != end;) {
    int64_t number = 0;
    const auto [rest, failure] = std::from_chars(next, end, number);
    if (failure == std::errc()) numbers.push_back(number);
    next = std::max(rest, next + 1);
  }
  return numbers;
}

MaybeTime time_note(const Drawn& event, std::string_view key) {
  const MaybeInt ns = event.number(key);
  return ns && limits::is_valid_time(Timestamp(*ns)) ? Timestamp(*ns) : MaybeTime();
}

}  // namespace

bool Work::add_frame(const Drawn& event) {
  const MaybeInt id = event.number("frame_id");
  if (!id || !event.text_id("stream")) return false;
  Frame frame{
      .stream = event.text_id("stream"),
      .number = event.number("number").value_or(0),
      .ts = event.ts,
      .dur = event.dur,
      .deadline_ns = time_note(event, "deadline_ns") ? event.number("deadline_ns") : MaybeInt(),
      .status = named(event.text("status"), FrameStatus::kIncomplete),
      .begin_utid = threads_[event.number("begin_utid")],
      .end_utid = threads_[event.number("end_utid")]};
  if (frame.status == FrameStatus::kIncomplete) frame.dur = {};
  frames_.slot(*id) = trace_.frames.add(frame);
  return true;
}

bool Work::add_frame_scope(const Drawn& event) {
  const FrameId frame = frame_of(event);
  if (frame) trace_.frame_scopes.add({event.ts, event.dur, event.track, frame});
  return static_cast<bool>(frame);
}

TaskId Work::find_or_add_task(const Drawn& event, StringId name) {
  const MaybeInt old_id = event.number("task_id");
  if (!old_id) return {};
  TaskId& id = tasks_.slot(*old_id);
  if (id) return id;
  id = trace_.tasks.add({.name = name,
                         .kind = named(event.text("kind"), TaskKind::kTransfer),
                         .frame_id = frame_of(event),
                         .device = event.text_id("device"),
                         .start_ts = time_note(event, "start_ts"),
                         .finish_ts = time_note(event, "finish_ts"),
                         .arg_set_id = event.args});
  for (const int64_t number : numbers_in(event.text("frame_ids"))) {
    if (const FrameId frame = frames_[number]) trace_.task_frames.add({id, frame});
  }
  for (const int64_t number : numbers_in(event.text("after_ids"))) {
    dependencies_.emplace_back(id, number);
  }
  return id;
}

bool Work::add_run(const Drawn& event) {
  const Track track = trace_.tracks[event.track];
  if (track.kind != TrackKind::kEngine) return false;
  trace_.task_runs.add({find_or_add_task(event, event.name), track.device, track.name, event.ts,
                        event.dur, event.track, static_cast<bool>(event.number("incomplete"))});
  return true;
}

bool Work::add_stage(const Drawn& event) {
  const std::string_view label = trace_.strings[event.name];
  const auto* stage = std::ranges::find_if(
      kStages, [&](const Stage& known) { return label.starts_with(known.prefix); });
  if (stage == kStages.end()) return false;
  const TaskId id = find_or_add_task(event, builder_.text(label.substr(stage->prefix.size())));
  if (!id) return false;
  Task task = trace_.tasks[id];
  const Track track = trace_.tracks[event.track];
  task.*stage->ts = event.ts;
  task.*stage->thread = track.utid;
  if (track.utid && (!task.upid || stage == kStages.begin())) {
    task.upid = trace_.threads[track.utid].upid;
  }
  trace_.tasks.store(id, task);
  return true;
}

bool Work::add_task_scope(const Drawn& event) {
  if (const TaskId task = task_of(event)) {
    trace_.task_scopes.add({event.ts, event.dur, event.track, task});
  }
  return static_cast<bool>(event.number("task_id"));
}

bool Work::add_stall(const Drawn& event) {
  if (trace_.tracks[event.track].kind != TrackKind::kEngine) return false;
  const std::string_view label = trace_.strings[event.name];
  trace_.stalls.add({event.ts, event.dur, event.track, task_of(event),
                     named(label.substr(0, label.find(' ')), StallKind::kLock)});
  return true;
}

void Work::add_dependencies() {
  for (const auto& [task, number] : dependencies_) {
    if (const TaskId earlier = tasks_[number]) trace_.task_deps.add({task, earlier});
  }
}

}  // namespace weft::own_export
