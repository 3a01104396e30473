#include "trace/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/hash_map.h"
#include "base/text.h"
#include "trace/await_stacks.h"
#include "trace/nesting.h"
#include "trace/reorder.h"

namespace weft {
namespace {

void sort_by_time(Trace& trace) {
  for_each_table(trace, [&]<typename Row>(auto, auto, Table<Row>& table) {
    if constexpr (Timed<Row>) {
      const Timestamp* begins = table.template column<kMember<Row, Role::kBegin>>().data();
      sort_rows(trace, table, [begins, &table](Id<Row> left, Id<Row> right) {
        const Timestamp first = begins[left.index()];
        const Timestamp second = begins[right.index()];
        // Of two that begin together, the longer is the outer. Frames do not nest.
        if (first == second && !std::is_same_v<Row, Frame>) [[unlikely]] {
          return *length_of(table[left]) > *length_of(table[right]);
        }
        return first < second;
      });
    }
  });
}

void judge_frames(Table<Frame>& frames) {
  for (const FrameId id : frames.ids()) {
    const Frame frame = frames[id];
    if (frame.status != FrameStatus::kOk) continue;
    if (!frame.dur) {
      frames.at<&Frame::status>(id) = FrameStatus::kIncomplete;
    } else if (frame.deadline_ns && *frame.dur > *frame.deadline_ns) {
      frames.at<&Frame::status>(id) = FrameStatus::kMissed;
    }
  }
}

void derive_tasks_from_runs(Trace& trace) {
  Table<Task>& tasks = trace.tasks;
  for (const TaskRun run : trace.task_runs.rows()) {
    if (!run.task_id) continue;
    const Task task = tasks[run.task_id];
    if (!task.device) tasks.at<&Task::device>(run.task_id) = run.device;
    tasks.at<&Task::start_ts>(run.task_id) = std::min(run.ts, task.start_ts.value_or(run.ts));
    const Timestamp end = run.ts + run.dur;
    tasks.at<&Task::finish_ts>(run.task_id) = std::max(end, task.finish_ts.value_or(end));
  }
  for (const TaskRun run : trace.task_runs.rows()) {
    if (run.task_id && run.incomplete) tasks.at<&Task::finish_ts>(run.task_id) = MaybeTime();
  }
  const auto first_stage = [&](TaskId id) {
    const MaybeTime created = tasks[id].create_ts;
    return created ? *created : *life_of(tasks[id]).first;
  };
  sort_rows(trace, tasks,
            [&](TaskId left, TaskId right) { return first_stage(left) < first_stage(right); });
}

void link_tasks_to_frames(Trace& trace, std::span<const TrackId> thread_tracks) {
  std::vector<std::pair<TaskId, FrameId>> links;
  for (const TaskFrame link : trace.task_frames.rows()) {
    links.emplace_back(link.task_id, link.frame_id);
  }

  Enclosing scopes(trace.frame_scopes, trace.tracks.size());
  for (const TaskId id : trace.tasks.ids()) {
    const Task task = trace.tasks[id];
    FrameId frame = task.frame_id;
    if (!frame && task.create_ts && task.create_utid) {
      const auto scope =
          scopes.find(thread_tracks[task.create_utid.index()], *task.create_ts, *task.create_ts);
      if (scope) frame = trace.tasks.at<&Task::frame_id>(id) = trace.frame_scopes[scope].frame_id;
    }
    if (frame) links.emplace_back(id, frame);
  }

  merge_sort(links.begin(), links.end(), std::less());
  links.erase(std::unique(links.begin(), links.end()), links.end());
  trace.task_frames = {};
  for (const auto& [task, frame] : links) {
    trace.task_frames.add({task, frame});
    if (!trace.tasks[task].frame_id) trace.tasks.at<&Task::frame_id>(task) = frame;
  }
}

/// Returns how many points had no slice around them.
int64_t bind_flows(Trace& trace, std::vector<FlowPoint> points) {
  merge_sort(points.begin(), points.end(),
             [](const FlowPoint& left, const FlowPoint& right) { return left.ts < right.ts; });
  Enclosing slices(trace.slices, trace.tracks.size());
  HashMap<uint64_t, SliceId> latest;
  int64_t unbound = 0;
  for (const FlowPoint& point : points) {
    const SliceId slice = slices.find(point.track_id, point.ts, point.ts);
    if (!slice) {
      ++unbound;
      continue;
    }
    const SliceId previous = std::exchange(latest[point.flow], slice);
    if (previous && previous != slice) trace.flows.add({previous, slice});
  }
  return unbound;
}

void name_loss_sources(Trace& trace) {
  for (const auto id : trace.losses.ids()) {
    const Loss loss = trace.losses[id];
    if (loss.source) continue;
    const ProcessId process = loss.utid ? trace.threads[loss.utid].upid : loss.upid;
    const std::string source =
        loss.utid ? fmt::format("thread {}", trace.strings[trace.threads[loss.utid].name])
        : process ? fmt::format("process {}", trace.strings[trace.processes[process].name])
                  : "file";
    trace.losses.at<&Loss::upid>(id) = process;
    trace.losses.at<&Loss::source>(id) = trace.strings.intern(source);
  }
}

/// Of a table that has rows, in order of time.
template <Timed Row>
Timestamp last_end_of(const Table<Row>& table) {
  if constexpr (!Lasting<Row>) return begin_of(table[Id<Row>(table.size() - 1)]);
  constexpr size_t kStep = 8 * kRowsPerThread;
  std::vector<Timestamp> ends((table.size() + kStep - 1) / kStep);
  in_parallel_runs(table.size(), kStep, [&](size_t begin, size_t end) {
    Timestamp last = kMinTimestamp;
    for (size_t index = begin; index < end; ++index) {
      const Row row = table[Id<Row>(index)];
      last = std::max(last, begin_of(row) + length_of(row).value_or(0));
    }
    ends[begin / kStep] = last;
  });
  return std::ranges::max(ends);
}

void widen_bounds(Trace& trace) {
  const bool given = trace.start != Timestamp() || trace.end != Timestamp();
  Timestamp start = given ? trace.start : kMaxTimestamp;
  Timestamp end = given ? trace.end : kMinTimestamp;
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (Timed<Row>) {
      if (table.empty()) return;
      start = std::min(start, begin_of(table[Id<Row>(0)]));
      end = std::max(end, last_end_of(table));
    }
  });
  for (const Task task : trace.tasks.rows()) {
    const auto [first, last] = life_of(task);
    start = std::min(start, first.value_or(start));
    end = std::max(end, last.value_or(end));
  }
  if (start > end) return;
  trace.start = start;
  trace.end = end;
  if (!given) trace.origin = start;
}

}  // namespace

StringId TraceBuilder::text(std::string_view bytes) {
  if (const StringId known = trace_.strings.find(bytes)) return known;
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; });
  if (is_ascii || is_utf8(bytes)) return trace_.strings.intern(bytes);
  count("invalid_utf8_replaced");
  return trace_.strings.intern(to_utf8(bytes));
}

ThreadId TraceBuilder::add_thread(const Thread& thread) {
  const ThreadId id = trace_.threads.add(thread);
  thread_tracks_.push_back(
      trace_.tracks.add({.kind = TrackKind::kThread, .utid = id, .upid = thread.upid}));
  return id;
}

TrackId TraceBuilder::engine_track(StringId device, StringId engine) {
  TrackId& track = engine_tracks_[{device, engine}];
  if (!track) {
    track = trace_.tracks.add({.name = engine, .kind = TrackKind::kEngine, .device = device});
  }
  return track;
}

TrackId TraceBuilder::counter_track(ProcessId process, StringId category, StringId name) {
  TrackId& track = counter_tracks_[{process, category, name}];
  if (!track) {
    track = trace_.tracks.add(
        {.name = name, .kind = TrackKind::kCounter, .upid = process, .category = category});
  }
  return track;
}

void TraceBuilder::count_stored(std::string_view stat, int64_t times) {
  if (times == 0) return;
  const auto known = stats_.find(stat);
  if (known != stats_.end()) {
    known->second += times;
  } else {
    stats_.emplace(stat, times);
  }
}

void TraceBuilder::widen_bounds_to(Timestamp ts, MaybeTime origin) {
  if (!std::exchange(has_bounds_, true)) set_bounds(origin.value_or(ts), ts, ts);
  set_bounds(std::min(trace_.origin, origin.value_or(kMaxTimestamp)), std::min(trace_.start, ts),
             std::max(trace_.end, ts));
}

void TraceBuilder::order_rows() {
  sort_by_time(trace_);
  nest_slices(trace_);
}

Trace TraceBuilder::finish(const Window& window) && {
  for (const ThreadId thread : trace_.threads.ids()) {
    trace_.tracks.at<&Track::name>(track_of(thread)) = trace_.threads[thread].name;
    trace_.tracks.at<&Track::upid>(track_of(thread)) = trace_.threads[thread].upid;
  }
  sort_by_time(trace_);
  judge_frames(trace_.frames);
  derive_tasks_from_runs(trace_);
  link_tasks_to_frames(trace_, thread_tracks_);
  nest_slices(trace_);
  count("flow_point_outside_slice", bind_flows(trace_, std::move(flow_points_)));
  name_loss_sources(trace_);
  widen_bounds(trace_);
  add_await_stacks(trace_);
  cut_to_window(trace_, window);
  for (const auto& [name, value] : stats_) trace_.stats.add({trace_.strings.intern(name), value});
  return std::move(trace_);
}

}  // namespace weft
