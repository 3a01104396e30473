#include "analysis/explain/index.h"

#include <unordered_map>

#include "analysis/explain/pace.h"
#include "analysis/explain/periods/wake_up_units.h"
#include "trace/query/deadline.h"
#include "trace/query/python.h"

namespace weft::explain {
namespace {

constexpr size_t kNoKey = SIZE_MAX;

/// "infer" for "infer12", and "Thread- (serve)" for "Thread-12 (serve)", as Python names threads.
std::string without_serial_number(std::string_view thread_name) {
  const size_t note = thread_name.ends_with(')') ? thread_name.find(" (") : thread_name.npos;
  return std::string(role_name(thread_name.substr(0, note)))
      .append(thread_name.substr(std::min(note, thread_name.size())));
}

}  // namespace

std::string_view role_name(std::string_view thread_name) {
  const size_t last = thread_name.find_last_not_of("0123456789");
  return last == std::string_view::npos ? thread_name : thread_name.substr(0, last + 1);
}

Index::Index(const Trace& trace, const Options& options)
    : trace(trace),
      state_of(trace),
      units(trace),
      states(trace),
      clock_errors(trace),
      losses(trace) {
  const auto side_by_side = [this](const std::vector<std::function<void()>>& jobs) {
    for_each_job(jobs.size(), [&](size_t job) { jobs[job](); });
  };
  index_threads();
  index_losses();
  index_waits();
  side_by_side({[&] { choose_units(options); }, [&] { index_slices(); }, [&] { index_tasks(); }});
  if (units.all.empty()) return;
  // Wake-ups are on the kernel's own clock, and were found with its tables.
  const bool has_kernel = units.source == UnitSource::kWakeUps;
  if (!has_kernel) drop_misaligned_states();
  side_by_side({[&] {
                  if (!has_kernel) index_kernel();
                },
                [&] {
                  index_crowds();
                  index_work();
                  find_stages();
                }});
  find_servants();
  guess_servants();
  find_drivers();
  find_serial_devices();
  find_watched_tasks();
  await_places = find_await_places(*this);
  loop_polls = find_loop_polls(trace);
  machine = Machine(*this);
  if (units.source != UnitSource::kWakeUps) find_due_times(*this);
}

void Index::for_each_job(size_t count, const std::function<void(size_t)>& job) const {
  if (is_large()) return in_parallel(count, job);
  for (size_t number = 0; number < count; ++number) job(number);
}

bool Index::is_large() const {
  constexpr size_t kManyRows = 50'000;
  return trace.slices.size() + trace.thread_states.size() + trace.tasks.size() +
             trace.frames.size() >=
         kManyRows;
}

Timeline<Slice>::Stretch Index::slice_or_interlude_at(ThreadId thread, Timestamp ts) const {
  const auto slice = slice_at(thread, ts);
  const auto interlude = interludes_.at(track_of(thread).index(), ts);
  // A parent comes before its children.
  const bool is_within = interlude.id && (!slice.id || slice.id < interlude.id);
  return {is_within ? interlude.id : slice.id, std::max(slice.from, interlude.from)};
}

Timeline<Slice>::Stretch Index::place_among_interludes(ThreadId thread, Timestamp ts) const {
  auto place = slice_or_interlude_at(thread, ts);
  if (interlude_of(place.id) != Interlude::kImport) return place;
  // A module may run the whole service as it is imported. That import is no news.
  const auto holds_frames = [&](SliceId import) {
    const auto later = turns.since(thread.index(), trace.slices[import].ts);
    return !later.empty() && units.turns[later.front()].ts < interludes_.end_of(import);
  };
  SliceId outermost = slice_at(thread, ts).id;
  for (SliceId id = place.id; interlude_of(id) == Interlude::kImport && !holds_frames(id);
       id = trace.slices[id].parent_id)
    outermost = id;
  return {outermost, place.from};
}

TurnId Index::turn_for(UnitId unit, ThreadId thread, Timestamp ts) const {
  const TurnId innermost = turns.at(thread.index(), ts).id;
  if (!innermost || units.turns[innermost].unit == unit) return innermost;
  const auto key = outer_turn_keys_.find({unit, thread});
  return key == outer_turn_keys_.end() ? TurnId() : outer_turns_.at(key->second, ts).id;
}

UnitId Index::frame_ahead(TaskId task, UnitId unit) const {
  std::span<const UnitId> frames = units.of_task[task.index()];
  if (frames.size() > 1) {
    frames = frames_by_stream_[task.index()];
    const auto order = [&](UnitId id) { return std::pair(units[id].stream, id); };
    frames = {frames.begin(), std::ranges::lower_bound(frames, order(unit), {}, order)};
  }
  return !frames.empty() && is_ahead(frames.back(), unit) ? frames.back() : UnitId();
}

Duration Index::time_idle(const Slice& slice) const {
  const ThreadId thread = trace.tracks[slice.track_id].utid;
  if (thread &&
      !is_negligible(clock_errors.size_of(clock_errors.against_kernel(thread)), slice.dur))
    return 0;
  const std::span<const TaskWait> waits = task_waits[thread.index()];
  const auto wait = std::ranges::upper_bound(waits, slice.ts, {}, &TaskWait::end);
  if (wait != waits.end() && wait->ts < slice.ts + slice.dur) return 0;
  return states.times_between(thread, slice.ts, slice.ts + slice.dur)[RunState::kAsleep];
}

void Index::choose_units(const Options& options) {
  const std::optional<Duration> recorded = recorded_deadline(trace);
  if (options.per) {
    take_slices(*options.per, units);
  } else if (options.thread) {
    index_kernel();
    take_thread(*options.thread, *this);
  } else if (trace.frames.empty()) {
    const TimeIdle asleep = [this](const Slice& slice) { return time_idle(slice); };
    const auto take = trace.outside.slices_named ? take_repeats_in_window : take_repeats;
    take(trace.thread_states.empty() ? TimeIdle() : asleep, units);
    if (!trace.thread_states.empty() && !units.has_step_processes()) {
      index_kernel();
      take_regular_threads(recorded.has_value(), *this);
    }
  } else {
    take_frames(units);
  }
  // Recorded frames have it already, and the whole run is no frame that could meet it.
  if (recorded && units.source != UnitSource::kFrames && units.source != UnitSource::kNone)
    units.all.deadline = *recorded;
  if (options.deadline) units.all.deadline = *options.deadline > 0 ? *options.deadline : MaybeInt();
  turns = timeline_by<&Turn::thread>(units.turns, trace.threads.size());
  link_units(turns, units);
}

void Index::index_threads() {
  std::unordered_map<std::string_view, ProcessId> namesakes;
  for (const ProcessId id : trace.processes.ids()) {
    const std::string_view name = role_name(trace.strings[trace.processes[id].name]);
    first_namesakes_.push_back(namesakes.try_emplace(name, id).first->second);
  }
  std::unordered_map<std::string, uint32_t> roles;
  for (const StringId name : trace.threads.column<&Thread::name>()) {
    roles_.push_back(roles.try_emplace(without_serial_number(trace.strings[name]), roles.size() + 1)
                         .first->second);
  }
  in_pipeline_.resize(trace.threads.size());
  python_processes = find_python_processes(trace);
}

void Index::index_slices() {
  slices = Timeline(trace.slices, trace.tracks.size(), [&](const Slice& slice) {
    return interlude_of(slice) == Interlude::kNone ? slice.track_id.index() : kNoKey;
  });
  if (!interlude_of.may_have_any()) return;
  interludes_ = Timeline(trace.slices, trace.tracks.size(), [&](const Slice& slice) {
    const Interlude kind = interlude_of(slice);
    return kind == Interlude::kNone || kind == Interlude::kLockWait ? kNoKey
                                                                    : slice.track_id.index();
  });
}

void Index::drop_misaligned_states() {
  const auto error_of = [&](ThreadId thread) {
    return clock_errors.size_of(clock_errors.against_kernel(thread));
  };
  if (std::ranges::none_of(trace.threads.ids(), error_of)) return;
  // A thread is held to the shortest frames that its process works for.
  std::map<StringId, Duration> of_stream;
  for (const std::vector<UnitId>& stream : units.streams) {
    std::vector<Duration> durations;
    for (const UnitId id : stream) {
      if (units[id].is_complete()) durations.push_back(units[id].dur);
    }
    if (durations.empty()) continue;
    const auto median = durations.begin() + std::ssize(durations) / 2;
    std::ranges::nth_element(durations, median);
    of_stream[units[stream.front()].stream] = *median;
  }
  std::map<ProcessId, Duration> shortest;
  Duration shortest_of_all = kMaxDuration;
  for (const Turn turn : units.turns.rows()) {
    const auto median = of_stream.find(units[turn.unit].stream);
    if (!turn.thread || median == of_stream.end()) continue;
    Duration& own =
        shortest.try_emplace(trace.threads[turn.thread].upid, kMaxDuration).first->second;
    own = std::min(own, median->second);
    shortest_of_all = std::min(shortest_of_all, own);
  }
  for (const ThreadId thread : trace.threads.ids()) {
    const auto own = shortest.find(trace.threads[thread].upid);
    if (!is_negligible(error_of(thread), own == shortest.end() ? shortest_of_all : own->second))
      misaligned.push_back(thread);
  }
  states.Timeline::operator=(
      Timeline(trace.thread_states, trace.threads.size(), [&](const ThreadState & row) -> size_t {
        return std::ranges::binary_search(misaligned, row.utid) ? kNoKey : row.utid.index();
      }));
}

void Index::index_kernel() {
  // The CPUs say nothing about frames if no thread that works for them lines up with the kernel.
  const auto has_states = [&](ThreadId thread) { return !states.all(thread.index()).empty(); };
  cpus_used_.resize(trace.threads.size());
  if (!misaligned.empty() &&
      std::ranges::none_of(units.turns.column<&Turn::thread>(), has_states)) {
    sees_all_threads = false;
    cpu_count = 0;
    sched = {};
    interrupts = {};
    return;
  }
  sees_all_threads = !trace.sched.empty();
  for (const Metadata fact : trace.metadata.rows()) {
    if (trace.strings[fact.name] == kSchedulerScopeKey && trace.strings[fact.value] != "all") {
      sees_all_threads = false;
    }
  }
  for (const Sched row : trace.sched.rows()) {
    if (row.cpu < kMostCpus) cpu_count = std::max<size_t>(cpu_count, row.cpu + 1);
    if (row.utid) cpus_used_[row.utid.index()] |= uint64_t{1} << (row.cpu % 64);
  }
  for (const Sched row : trace.outside.sched.rows())
    cpus_used_[row.utid.index()] |= uint64_t{1} << (row.cpu % 64);
  sched = timeline_by<&Sched::cpu>(trace.sched, cpu_count);
  interrupts = timeline_by<&Interrupt::cpu>(trace.interrupts, cpu_count);
}

void Index::index_tasks() {
  const size_t tasks = trace.tasks.size();
  engine_runs = timeline_by<&TaskRun::track_id>(trace.task_runs, trace.tracks.size());
  task_runs = timeline_by<&TaskRun::task_id>(trace.task_runs, tasks);
  operators = timeline_by<&Slice::task_id>(trace.slices, tasks);
  stalls = timeline_by<&Stall::task_id>(trace.stalls, tasks);
  task_scopes = timeline_by<&TaskScope::task_id>(trace.task_scopes, tasks);
  thread_task_scopes = timeline_by<&TaskScope::track_id>(trace.task_scopes, trace.tracks.size());
  dependencies = Buckets<TaskId>(tasks, [&](auto add) {
    for (const TaskDep link : trace.task_deps.rows()) {
      if (link.after_task_id) add(link.task_id.index(), link.after_task_id);
    }
  });

  for (const TrackId id : trace.tracks.ids()) {
    if (trace.tracks[id].kind == TrackKind::kEngine) {
      join_pool(engines_of_device[trace.tracks[id].device], id);
    }
  }
  for (const TaskRun run : trace.task_runs.rows()) {
    if (run.task_id) join_pool(engines_of_task_name[trace.tasks[run.task_id].name], run.track_id);
  }
}

void Index::index_waits() {
  task_waits = Buckets<TaskWait>(trace.threads.size(), [&](auto add) {
    for (const TaskId id : trace.tasks.ids()) {
      const Task task = trace.tasks[id];
      if (!task.wait_ts || !task.finish_ts) continue;
      const Timestamp end = task.done_ts.value_or(*task.finish_ts);
      if (end > *task.wait_ts) add(task.wait_utid.index(), TaskWait{*task.wait_ts, end, id});
    }
  });
  task_waits.sort_each(&TaskWait::end);
}

void Index::index_losses() {
  const size_t threads = trace.threads.size();
  thread_losses = Timeline(trace.losses, threads + 1, [&](const Loss& loss) {
    if (!takes_programs_events(loss) || loss.reason == LossReason::kNoBuffer) return kNoKey;
    return loss.utid ? loss.utid.index() : threads;
  });
  kernel_losses =
      Timeline(trace.losses, 1, [](const Loss& loss) { return loss.kernel_only ? 0 : kNoKey; });
}

/// A thread may be in thousands of frames' scopes at once, and a task may work for thousands.
void Index::index_crowds() {
  for (size_t thread = 0; thread < trace.threads.size(); ++thread) {
    const std::span<const TurnId> own = turns.all(thread);
    for (size_t i = 1; i < own.size(); ++i) {
      if (units.turns[own[i]].ts >= turns.end_of(own[i - 1])) continue;
      outer_turn_keys_.try_emplace({units.turns[own[i - 1]].unit, ThreadId(thread)},
                                   outer_turn_keys_.size());
    }
  }
  outer_turns_ = Timeline(units.turns, outer_turn_keys_.size(), [&](const Turn& turn) {
    const auto key = outer_turn_keys_.find({turn.unit, turn.thread});
    return key == outer_turn_keys_.end() ? kNoKey : key->second;
  });

  frames_by_stream_ = Buckets<UnitId>(units.of_task.keys(), [&](auto add) {
    for (size_t task = 0; task < units.of_task.keys(); ++task) {
      if (units.of_task[task].size() < 2) continue;
      for (const UnitId id : units.of_task[task]) {
        if (units[id].status != FrameStatus::kIncomplete) add(task, id);
      }
    }
  });
  frames_by_stream_.sort_each([&](UnitId id) { return units[id].stream; });
}

void Index::index_work() {
  lists_work_ = units.source == UnitSource::kFrames || units.of_task.size() != 0;
  if (!lists_work_) return;
  work_ = Buckets<Work>(units.all.size(), [&](auto add) {
    for (const TurnId id : units.turns.ids()) {
      if (!units.turns[id].thread) continue;
      add(units.turns[id].unit.index(), Work{.end = turns.end_of(id), .turn = id});
    }
    for (const TaskId id : trace.tasks.ids()) {
      const MaybeTime finish = trace.tasks[id].finish_ts;
      if (!finish) continue;
      for (const UnitId unit : units.of_task[id.index()]) {
        add(unit.index(), Work{.end = *finish, .task = id});
      }
    }
  });
  work_.sort_each(&Work::end);
}

}  // namespace weft::explain
