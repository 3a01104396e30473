#include "import/weft/work_joiner.h"

#include <algorithm>
#include <set>
#include <string>

#include "trace/clock_uses.h"
#include "trace/reorder.h"

namespace weft {
namespace {

using format::RecordType;

/// The format counts kinds from 0; ours begin with kUnknown.
template <auto last>
auto kind_from(uint16_t number) {
  using Kind = decltype(last);
  return number < static_cast<uint16_t>(last) ? static_cast<Kind>(number + 1) : Kind::kUnknown;
}

/// The arguments of a kTaskEnqueue, from its bytes on. Sizes read like "640x480".
ArgSetId read_sizes(Record& record, uint8_t dimensions, TraceBuilder& builder) {
  const auto bytes = record.payload.read<int64_t>();
  if (bytes == 0 && dimensions == 0) return {};
  const ArgSetId args = builder.begin_args();
  if (bytes != 0) builder.add_arg(builder.text("bytes"), bytes);
  if (dimensions == 0) return args;

  uint64_t work_items = 1;
  std::string global;
  std::string local;
  bool has_local = false;
  for (uint8_t i = 0; i < dimensions; ++i) {
    const uint64_t global_size = record.word();
    const uint64_t local_size = record.word();
    work_items *= global_size;
    has_local |= local_size != 0;
    global.append(i == 0 ? "" : "x").append(std::to_string(global_size));
    local.append(i == 0 ? "" : "x").append(std::to_string(local_size));
  }
  builder.add_arg(builder.text("work_items"), static_cast<int64_t>(work_items));
  builder.add_arg(builder.text("global_size"), builder.text(global));
  builder.add_arg(builder.text("local_size"), builder.text(has_local ? local : "auto"));
  return args;
}

}  // namespace

FrameId WorkJoiner::frame(uint64_t id) {
  if (id == 0) return {};
  FrameId& frame = frames_[id];
  if (!frame) frame = builder_.add(Frame{});
  return frame;
}

TaskId WorkJoiner::task(uint64_t id) {
  if (id == 0) return {};
  TaskId& task = tasks_[format::is_made_on_core(id) ? id ^ clock_ : id];
  if (!task) task = builder_.add(Task{});
  return task;
}

bool WorkJoiner::read(Record& record, Stamp stamp) {
  switch (record.head.type) {
    case RecordType::kFrameBegin:
    case RecordType::kFrameBeginAt: begin_frame(record, stamp); break;
    case RecordType::kFrameEnd:
    case RecordType::kFrameDrop: end_frame(record, stamp); break;
    case RecordType::kTaskCreate: {
      const TaskId id = task(record.word());
      create_task(id, record.text(), record.head.id, stamp);
      break;
    }
    case RecordType::kTaskName: name_task(record); break;
    case RecordType::kTaskFrame:
      builder_.add(TaskFrame{task(record.word()), frame(record.word())});
      break;
    case RecordType::kTaskDepend:
      builder_.add(TaskDep{task(record.word()), task(record.word())});
      break;
    case RecordType::kTaskSubmit: {
      const TaskId id = task(record.word());
      submit_task(id, record.word(), stamp);
      break;
    }
    case RecordType::kTaskWait: reach_stages(task(record.word()), format::kWaitBit, stamp); break;
    case RecordType::kTaskDone: reach_stages(task(record.word()), format::kDoneBit, stamp); break;
    case RecordType::kTaskRelease:
      reach_stages(task(record.word()), format::kReleaseBit, stamp);
      break;
    case RecordType::kTaskEnqueue: enqueue_task(record, stamp); break;
    case RecordType::kTaskStages:
      while (!record.payload.at_end()) reach_stages(task(record.word()), record.head.id, stamp);
      break;
    case RecordType::kRunsAt: read_runs(record, stamp); break;
    case RecordType::kTaskStart: add_mark(record, stamp, false, false); break;
    case RecordType::kTaskFinish: add_mark(record, stamp, false, true); break;
    case RecordType::kStallBegin: add_mark(record, stamp, true, false); break;
    case RecordType::kStallEnd: add_mark(record, stamp, true, true); break;
    case RecordType::kRunAt:
      device_activities_.emplace_back(read_interval(record, stamp), std::nullopt);
      break;
    case RecordType::kStallAt:
      device_activities_.emplace_back(read_interval(record, stamp),
                                      kind_from<StallKind::kLock>(record.head.id));
      break;
    default: return false;
  }
  return true;
}

void WorkJoiner::begin_frame(Record& record, Stamp stamp) {
  const FrameId id = frame(record.word());
  if (!id) return;
  frame_begins_.push_back({id, record.word(), stamp.ts});
  builder_.at<&Frame::number>(id) = record.payload.read<int64_t>();
  if (const Duration deadline = record.time().ns(); deadline > 0) {
    builder_.at<&Frame::deadline_ns>(id) = deadline;
  }
  builder_.at<&Frame::ts>(id) =
      record.head.type == RecordType::kFrameBeginAt ? record.time() : stamp.ts;
  builder_.at<&Frame::begin_utid>(id) = stamp.thread;
  if (builder_[id].ts > stamp.ts + kSecond) ++frames_from_the_future_;
}

void WorkJoiner::end_frame(Record& record, Stamp stamp) {
  const FrameId id = frame(record.word());
  if (!id) return;
  if (builder_[id].end_utid) return builder_.count("frame_ended_twice");
  const Timestamp ts = record.payload.at_end() ? stamp.ts : record.time();
  frame_ends_.push_back({id, ts, record.payload.at_end() ? Timestamp() : record.time()});
  builder_.at<&Frame::end_utid>(id) = stamp.thread;
  if (record.head.type == RecordType::kFrameDrop) {
    builder_.at<&Frame::status>(id) = FrameStatus::kDropped;
  }
}

void WorkJoiner::create_task(TaskId id, std::string_view name, uint16_t kind, Stamp stamp) {
  if (!id) return;
  reach_stage<&Task::create_ts, &Task::create_utid>(id, stamp);
  builder_.at<&Task::name>(id) = builder_.text(name);
  builder_.at<&Task::kind>(id) = kind_from<TaskKind::kTransfer>(kind);
  builder_.at<&Task::upid>(id) = builder_[stamp.thread].upid;
}

void WorkJoiner::submit_task(TaskId id, uint64_t device, Stamp stamp) {
  if (!id || device == 0) return;
  reach_stage<&Task::submit_ts, &Task::submit_utid>(id, stamp);
  task_devices_.emplace_back(id, device);
}

void WorkJoiner::enqueue_task(Record& record, Stamp stamp) {
  const auto [kind, dimensions] = format::EnqueueId::unpack(record.head.id);
  if (dimensions > format::EnqueueId::kMostDimensions) return builder_.count("record_malformed");
  const TaskId id = task(record.word());
  if (!id) return;
  submit_task(id, record.word(), stamp);
  if (const TaskId after = task(record.word())) builder_.add(TaskDep{id, after});
  if (const ArgSetId args = read_sizes(record, dimensions, builder_)) {
    builder_.at<&Task::arg_set_id>(id) = args;
  }
  create_task(id, record.text(), kind, stamp);
}

void WorkJoiner::read_runs(Record& record, Stamp stamp) {
  const uint64_t engine = record.word();
  const uint64_t clock = record.word();
  while (!record.payload.at_end()) {
    const DeviceInterval run{task(record.word()), engine,         clock,
                             record.ticks(),      record.ticks(), stamp.ts};
    if (run.task && !record.is_short()) device_activities_.emplace_back(run, std::nullopt);
  }
}

void WorkJoiner::name_task(Record& record) {
  const TaskId id = task(record.word());
  if (id && !builder_[id].name) builder_.at<&Task::name>(id) = builder_.text(record.text());
}

/// Of several, the earliest counts; but the latest of those that follow the runs.
template <auto ts_column, auto thread_column>
void WorkJoiner::reach_stage(TaskId id, Stamp stamp) {
  MaybeTime& ts = builder_.at<ts_column>(id);
  constexpr bool kLatest = ts_column == &Task::done_ts || ts_column == &Task::release_ts;
  if (!ts || (stamp.ts > *ts) == kLatest) {
    ts = stamp.ts;
    builder_.at<thread_column>(id) = stamp.thread;
  }
}

void WorkJoiner::reach_stages(TaskId id, uint16_t stages, Stamp stamp) {
  if (!id) return;
  if ((stages & format::kWaitBit) != 0) reach_stage<&Task::wait_ts, &Task::wait_utid>(id, stamp);
  if ((stages & format::kDoneBit) != 0) reach_stage<&Task::done_ts, &Task::done_utid>(id, stamp);
  if ((stages & format::kReleaseBit) != 0) {
    reach_stage<&Task::release_ts, &Task::release_utid>(id, stamp);
  }
}

void WorkJoiner::add_mark(Record& record, Stamp stamp, bool is_stall, bool is_end) {
  const Mark mark{
      task(record.word()),
      record.word(),
      stamp.core,
      is_stall ? std::optional(kind_from<StallKind::kLock>(record.head.id)) : std::nullopt,
      stamp.ts,
      is_end};
  if (mark.task) marks_.push_back(mark);
}

WorkJoiner::DeviceInterval WorkJoiner::read_interval(Record& record, Stamp stamp) {
  return {task(record.word()), record.word(),  record.word(),
          record.ticks(),      record.ticks(), stamp.ts};
}

void WorkJoiner::finish(Timestamp from, Timestamp end) {
  complete_frames(from);
  builder_.count("frame_begins_in_future", frames_from_the_future_);
  if (frames_from_the_future_ != 0) {
    builder_.warn(
        "some frames begin over a second after they were reported; give weft_frame_begin_at a time "
        "on the clock of weft_now_ns");
  }
  index_losses();
  spans_.finish(from, [this](Timestamp ts) { return first_loss_after(ts); });
  for (const auto& [id, device] : task_devices_) {
    builder_.at<&Task::device>(id) = names_.device(device);
  }

  // Tasks are numbered at their first mention, so this has little to do.
  merge_sort(marks_.begin(), marks_.end(), [](const Mark& left, const Mark& right) {
    if (left.task != right.task) return left.task.index() < right.task.index();
    return std::tuple(left.subject(), left.ts, left.is_end) <
           std::tuple(right.subject(), right.ts, right.is_end);
  });
  for (auto first = marks_.begin(); first != marks_.end();) {
    const auto last = std::find_if(
        first, marks_.end(), [&](const Mark& mark) { return mark.subject() != first->subject(); });
    pair_marks({first, last}, from, end);
    first = last;
  }
  place_device_events();
  drop_mere_mentions();
}

void WorkJoiner::complete_frames(Timestamp from) {
  for (const auto& [id, stream, reported] : frame_begins_) {
    if (builder_[id].end_utid || reported >= from) {
      builder_.at<&Frame::stream>(id) = names_.stream(stream);
    }
  }
  for (const auto& [id, end, due] : frame_ends_) {
    if (!builder_[id].stream) continue;
    if (end < builder_[id].ts) builder_.count("negative_duration_clamped");
    builder_.at<&Frame::dur>(id) = std::max<Duration>(0, end - builder_[id].ts);
    if (due.ns() != 0 && due > builder_[id].ts)
      builder_.at<&Frame::deadline_ns>(id) = due - builder_[id].ts;
  }
}

void WorkJoiner::index_losses() {
  for (const Loss loss : builder_.table<Loss>().rows()) {
    Timestamp& begin = loss_begins_.try_emplace(loss.ts + loss.dur, loss.ts).first->second;
    begin = std::min(begin, loss.ts);
  }
  Timestamp earliest = kLatestRecorded;
  for (auto& [end, begin] : std::views::reverse(loss_begins_)) {
    begin = earliest = std::min(earliest, begin);
  }
}

Timestamp WorkJoiner::first_loss_after(Timestamp ts) const {
  const auto loss = loss_begins_.lower_bound(ts);
  return loss == loss_begins_.end() ? kLatestRecorded : loss->second;
}

/// `marks` are of one task, engine and kind of activity, in order of time.
void WorkJoiner::pair_marks(std::span<const Mark> marks, Timestamp from, Timestamp end) {
  const Mark& subject = marks.front();
  const Task owner = builder_[subject.task];
  const auto track = [&] {
    return subject.core ? subject.core : names_.engine_track(subject.engine);
  };
  for (size_t i = 0; i < marks.size(); ++i) {
    const Timestamp ts = marks[i].ts;
    const bool has_next = i + 1 < marks.size();
    if (marks[i].is_end) {
      builder_.count("task_finish_without_start");
    } else if (has_next && marks[i + 1].is_end) {
      add_activity(subject.task, track(), subject.stall, ts, marks[++i].ts - ts, false);
    } else if (ts >= from) {
      // With no finish, it lasted until the task's next stage, or until its finish could be lost.
      Timestamp bound = std::min(has_next ? marks[i + 1].ts : end, first_loss_after(ts));
      for (const MaybeTime later : {owner.done_ts, owner.release_ts}) {
        if (later && *later >= ts) bound = std::min(bound, *later);
      }
      builder_.count("task_start_without_finish");
      add_activity(subject.task, track(), subject.stall, ts, std::max<Duration>(0, bound - ts),
                   true);
    }
  }
}

void WorkJoiner::add_activity(TaskId task, TrackId track, std::optional<StallKind> stall,
                              Timestamp ts, Duration dur, bool incomplete) {
  if (stall) {
    builder_.add(Stall{ts, dur, track, task, *stall});
  } else {
    builder_.add(
        TaskRun{task, builder_[track].device, builder_[track].name, ts, dur, track, incomplete});
  }
}

std::pair<Timestamp, Duration> WorkJoiner::to_trace_time(const DeviceInterval& interval) {
  return clocks_[interval.clock].place(interval.begin, interval.end, interval.reported);
}

/// Clock error must not put an effect before its cause, so a task's events move together until its
/// runs lie between its submit and done.
void WorkJoiner::place_device_events() {
  if (device_activities_.empty() && device_slices_.empty()) return;
  struct Extent {
    Timestamp first = kLatestRecorded;
    Timestamp last = kEarliestRecorded;
    RecordedClock* clock = nullptr;
  };
  std::vector<Extent> extents(builder_.table<Task>().size());
  for (const auto& [interval, stall] : device_activities_) {
    if (stall || !interval.task) continue;
    const auto [ts, dur] = to_trace_time(interval);
    Extent& extent = extents[interval.task.index()];
    extent = {std::min(extent.first, ts), std::max(extent.last, ts + dur),
              &clocks_[interval.clock]};
  }

  std::vector<Duration> shifts(extents.size());
  for (const TaskId id : builder_.table<Task>().ids()) {
    const Task owner = builder_[id];
    const Extent extent = extents[id.index()];
    if (extent.clock == nullptr) continue;
    const Duration early = owner.submit_ts.value_or(kEarliestRecorded) - extent.first;
    const Duration late = extent.last - owner.done_ts.value_or(kLatestRecorded);
    if (early > 0) {
      builder_.count("task_run_moved_after_submit");
      extent.clock->admit_error(early);
      shifts[id.index()] = early;
    } else if (late > 0 && early < 0 && extent.clock->may_err_by(late)) {
      // Beyond the error, it is the host that spoke too soon.
      builder_.count("task_run_moved_before_done");
      shifts[id.index()] = std::max(early, -late);
    }
  }

  const auto place = [&](const DeviceInterval& interval) {
    auto [ts, dur] = to_trace_time(interval);
    if (dur < 0) builder_.count("negative_duration_clamped");
    return std::pair(ts + (interval.task ? shifts[interval.task.index()] : 0),
                     std::max<Duration>(0, dur));
  };
  for (const auto& [interval, stall] : device_activities_) {
    const auto [ts, dur] = place(interval);
    add_activity(interval.task, names_.engine_track(interval.engine), stall, ts, dur, false);
  }
  for (auto& [interval, slice] : device_slices_) {
    std::tie(slice.ts, slice.dur) = place(interval);
    slice.track_id = names_.engine_track(interval.engine);
    slice.task_id = interval.task;
    builder_.add(slice);
  }
  state_clock_uses();
}

/// So that one clock's error casts no doubt on other devices. With one device, or a clock that is
/// named after its device, it goes without saying.
void WorkJoiner::state_clock_uses() {
  const auto names = builder_.table<Track>().column<&Track::device>();
  std::set<StringId> devices(names.begin(), names.end());
  devices.erase(StringId());
  if (devices.size() < 2) return;
  std::map<uint64_t, std::set<StringId>> users;
  for (const auto& [interval, stall] : device_activities_)
    users[interval.clock].insert(builder_[names_.engine_track(interval.engine)].device);
  for (const auto& [clock, timed] : users) {
    const std::string& name = clocks_[clock].name();
    const bool is_named_after_it =
        timed.size() == 1 && (name + ' ').starts_with(std::string(builder_[*timed.begin()]) + ' ');
    if (is_named_after_it || !clocks_[clock].may_err_by(1)) continue;
    for (const StringId device : timed) {
      builder_.add(Metadata{builder_.text(std::string(kOnClockKey) + name),
                            builder_.text("device " + std::string(builder_[device]))});
    }
  }
}

/// Frames whose begin is not in the trace, and tasks of which no moment is.
void WorkJoiner::drop_mere_mentions() {
  std::vector<bool> has_run(builder_.table<Task>().size());
  for (const TaskId id : builder_.table<TaskRun>().column<&TaskRun::task_id>()) {
    if (id) has_run[id.index()] = true;
  }
  builder_.remove_if<Task>(
      [&](TaskId id) { return !has_run[id.index()] && !life_of(builder_[id]).first; });
  builder_.count("task_missing",
                 static_cast<int64_t>(has_run.size() - builder_.table<Task>().size()));

  const size_t mentioned = builder_.table<Frame>().size();
  builder_.remove_if<Frame>([&](FrameId id) { return !builder_[id].stream; });
  builder_.count("frame_begin_missing",
                 static_cast<int64_t>(mentioned - builder_.table<Frame>().size()));
}

}  // namespace weft
