#include "analysis/explain/index.h"

#include <unordered_map>

#include "analysis/explain/pace.h"

namespace weft::explain {
namespace {

constexpr size_t kNoKey = SIZE_MAX;

}  // namespace

std::string_view role_name(std::string_view thread_name) {
  const size_t last = thread_name.find_last_not_of("0123456789");
  return last == std::string_view::npos ? thread_name : thread_name.substr(0, last + 1);
}

Index::Index(const Trace& trace, const Options& options)
    : trace(trace), state_of(trace), units(trace), states(trace) {
  const auto side_by_side = [this](const std::vector<std::function<void()>>& jobs) {
    if (is_large()) return in_parallel(jobs.size(), [&](size_t job) { jobs[job](); });
    for (const auto& job : jobs) job();
  };
  index_threads();
  index_losses();
  index_waits();
  side_by_side({[&] { choose_units(options); },
                [&] { slices = timeline_by<&Slice::track_id>(trace.slices, trace.tracks.size()); },
                [&] { index_tasks(); }});
  if (units.all.empty()) return;
  side_by_side({[&] { index_kernel(); },
                [&] {
                  index_work();
                  find_stages();
                }});
  find_servants();
  guess_servants();
  find_drivers();
  find_serial_devices();
  find_watched_tasks();
  machine = Machine(*this);
  find_due_times(*this);
}

bool Index::is_large() const {
  constexpr size_t kManyRows = 50'000;
  return trace.slices.size() + trace.thread_states.size() + trace.tasks.size() +
             trace.frames.size() >=
         kManyRows;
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
  const ThreadId thread = trace.tracks[slice.track_id].utid;
  const std::span<const TaskWait> waits = task_waits[thread.index()];
  const auto wait = std::ranges::upper_bound(waits, slice.ts, {}, &TaskWait::end);
  if (wait != waits.end() && wait->ts < slice.ts + slice.dur) return 0;
  return states.times_between(thread, slice.ts, slice.ts + slice.dur)[RunState::kAsleep];
}

void Index::choose_units(const Options& options) {
  if (options.per) {
    take_slices(*options.per, units);
  } else if (trace.frames.empty()) {
    const TimeIdle asleep = [this](const Slice& slice) { return time_idle(slice); };
    const auto take = trace.outside.slices_named ? take_repeats_in_window : take_repeats;
    take(trace.thread_states.empty() ? TimeIdle() : asleep, units);
  } else {
    take_frames(units);
  }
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
  for (const Clock clock : trace.clocks.rows()) {
    clock_error = std::max(clock_error, clock.error_ns.value_or(kSecond));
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
