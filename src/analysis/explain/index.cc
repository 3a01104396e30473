#include "analysis/explain/index.h"

#include <unordered_map>

namespace weft::explain {
namespace {

constexpr size_t kNoKey = SIZE_MAX;

}  // namespace

std::string_view role_name(std::string_view thread_name) {
  const size_t last = thread_name.find_last_not_of("0123456789");
  return last == std::string_view::npos ? thread_name : thread_name.substr(0, last + 1);
}

Index::Index(const Trace& trace, const Options& options)
    : trace(trace),
      slices(trace.slices, trace.tracks.size(),
             [](const Slice& slice) { return slice.track_id.index(); }),

      running_(trace.strings.find(kRunningState)),
      runnable_(trace.strings.find(kRunnableState)),
      preempted_(trace.strings.find(kPreemptedState)),
      in_io_(trace.strings.find("D")) {
  index_threads();
  index_kernel();
  index_tasks();
  index_losses();
  choose_units(options);
  index_work();
  find_stages();
  find_servants();
  guess_servants();
  find_drivers();
  find_serial_devices();
  find_watched_tasks();
  find_usual_frequency();
}

std::optional<ThreadState> Index::state_after(const ThreadState& row) const {
  const auto later = states.since(row.utid.index(), row.ts + std::max<Duration>(row.dur, 1));
  if (later.empty() || trace.thread_states[later.front()].ts > row.ts + row.dur)
    return std::nullopt;
  return trace.thread_states[later.front()];
}

TurnId Index::turn_for(UnitId unit, ThreadId thread, Timestamp ts) const {
  return turns.at(thread.index(), ts, [&](TurnId id) { return units.turns[id].unit == unit; }).id;
}

UnitId Index::frame_ahead(TaskId task, UnitId unit) const {
  for (const UnitId other : std::views::reverse(units.of_task[task.index()])) {
    if (is_ahead(other, unit)) return other;
  }
  return {};
}

Duration Index::time_idle(const Slice& slice) const {
  const size_t thread = trace.tracks[slice.track_id].utid.index();
  const std::span<const TaskWait> waits = task_waits[thread];
  const auto wait = std::ranges::upper_bound(waits, slice.ts, {}, &TaskWait::end);
  if (wait != waits.end() && wait->ts < slice.ts + slice.dur) return 0;
  Duration idle = 0;
  for (Timestamp to = slice.ts + slice.dur; to > slice.ts;) {
    const auto state = states.at(thread, to);
    const Timestamp from = std::max(slice.ts, state.from);
    if (state.id && state_of(trace.thread_states[state.id]) == State::kAsleep) idle += to - from;
    to = from;
  }
  return idle;
}

void Index::choose_units(const Options& options) {
  const auto idle = [this](const Slice& slice) { return time_idle(slice); };
  units = options.per            ? units_per_slice(trace, *options.per)
          : trace.frames.empty() ? repeating_units(trace, slices, idle)
                                 : recorded_frames(trace);
  if (!options.deadline) return;
  for (Unit& unit : units.all)
    unit.deadline = *options.deadline > 0 ? *options.deadline : MaybeInt();
}

void Index::index_threads() {
  std::unordered_map<std::string_view, ProcessId> namesakes;
  for (const ProcessId id : trace.processes.ids()) {
    const std::string_view name = role_name(trace.strings[trace.processes[id].name]);
    first_namesakes_.push_back(namesakes.try_emplace(name, id).first->second);
  }
  tracks_ = thread_tracks(trace);
  std::unordered_map<std::string_view, uint32_t> roles;
  for (const StringId name : trace.threads.column<&Thread::name>()) {
    roles_.push_back(
        roles.try_emplace(role_name(trace.strings[name]), roles.size() + 1).first->second);
  }
  in_pipeline_.resize(trace.threads.size());
}

void Index::index_kernel() {
  sees_all_threads = !trace.sched.empty();
  for (const Metadata fact : trace.metadata.rows()) {
    if (trace.strings[fact.name] == kSchedulerScopeKey && trace.strings[fact.value] != "all") {
      sees_all_threads = false;
    }
  }
  cpus_used_.resize(trace.threads.size());
  for (const Sched row : trace.sched.rows()) {
    if (row.cpu < kMostCpus) cpu_count = std::max<size_t>(cpu_count, row.cpu + 1);
    if (row.utid) cpus_used_[row.utid.index()] |= uint64_t{1} << (row.cpu % 64);
  }
  states = Timeline(trace.thread_states, trace.threads.size(),
                    [](const ThreadState& row) { return row.utid.index(); });
  sched = Timeline(trace.sched, cpu_count, [](const Sched& row) { return row.cpu; });
  interrupts = Timeline(trace.interrupts, cpu_count, [](const Interrupt& row) { return row.cpu; });
  const StringId cpufreq = trace.strings.find("cpufreq");
  frequencies = Timeline(trace.counters, cpufreq ? cpu_count : 0, [&](const Counter& row) {
    const Track track = trace.tracks[row.track_id];
    return track.category == cpufreq ? track.cpu.index() : kNoKey;
  });
}

void Index::index_tasks() {
  const size_t tasks = trace.tasks.size();
  const auto task_of = [](const auto& row) { return row.task_id.index(); };
  const auto track_of_row = [](const auto& row) { return row.track_id.index(); };
  engine_runs = Timeline(trace.task_runs, trace.tracks.size(), track_of_row);
  task_runs = Timeline(trace.task_runs, tasks, task_of);
  if (tasks != 0) operators = Timeline(trace.slices, tasks, task_of);
  if (!trace.stalls.empty()) stalls = Timeline(trace.stalls, tasks, task_of);
  if (!trace.task_scopes.empty()) task_scopes = Timeline(trace.task_scopes, tasks, task_of);
  thread_task_scopes = Timeline(trace.task_scopes, trace.tracks.size(), track_of_row);
  dependencies = Buckets<TaskId>(tasks, [&](auto add) {
    for (const TaskDep link : trace.task_deps.rows()) {
      if (link.after_task_id) add(link.task_id.index(), link.after_task_id);
    }
  });

  task_waits = Buckets<TaskWait>(trace.threads.size(), [&](auto add) {
    for (const TaskId id : trace.tasks.ids()) {
      const Task task = trace.tasks[id];
      if (!task.wait_ts || !task.finish_ts) continue;
      const Timestamp end = task.done_ts.value_or(*task.finish_ts);
      if (end > *task.wait_ts) add(task.wait_utid.index(), TaskWait{*task.wait_ts, end, id});
    }
  });
  task_waits.sort_each(&TaskWait::end);

  for (const TrackId id : trace.tracks.ids()) {
    if (trace.tracks[id].kind == TrackKind::kEngine) {
      join_pool(engines_of_device[trace.tracks[id].device], id);
    }
  }
  for (const TaskRun run : trace.task_runs.rows()) {
    if (run.task_id) join_pool(engines_of_task_name[trace.tasks[run.task_id].name], run.track_id);
  }
  for (const Clock clock : trace.clocks.rows()) {
    clock_error = std::max(clock_error, clock.error_ns.value_or(kSecond));
  }
}

void Index::index_losses() {
  const auto is_stretch = [](const Loss& loss) {
    return !loss.kernel_only && takes_a_stretch(loss.reason);
  };
  const size_t threads = trace.threads.size();
  losses =
      Timeline(trace.losses, 1, [&](const Loss& loss) { return is_stretch(loss) ? 0 : kNoKey; });
  thread_losses = Timeline(trace.losses, threads + 1, [&](const Loss& loss) {
    if (!is_stretch(loss) || loss.reason == LossReason::kNoBuffer) return kNoKey;
    return loss.utid ? loss.utid.index() : threads;
  });
  kernel_losses =
      Timeline(trace.losses, 1, [](const Loss& loss) { return loss.kernel_only ? 0 : kNoKey; });
}

void Index::index_work() {
  turns = Timeline(units.turns, trace.threads.size(),
                   [](const Turn& turn) { return turn.thread.index(); });
  work = Buckets<Work>(units.all.size(), [&](auto add) {
    for (const TurnId id : units.turns.ids()) {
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
  work.sort_each(&Work::end);
}

}  // namespace weft::explain
