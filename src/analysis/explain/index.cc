#include "analysis/explain/index.h"

#include <unordered_map>

#include "analysis/percentile.h"

namespace weft::explain {
namespace {

constexpr size_t kNoKey = SIZE_MAX;

/// Habits are learnt from about this many rows.
constexpr size_t kSampleSize = 4096;

template <typename Member>
void join_pool(std::vector<Member>& pool, Member member) {
  if (pool.size() < Index::kLargestPool && std::ranges::find(pool, member) == pool.end()) {
    pool.push_back(member);
  }
}

Units find_units(const Trace& trace, const Timeline<Slice>& slices, const Options& options) {
  Units units = options.per            ? units_per_slice(trace, *options.per)
                : trace.frames.empty() ? choose_units(trace, slices)
                                       : recorded_frames(trace);
  if (options.deadline) {
    for (Unit& unit : units.all)
      unit.deadline = *options.deadline > 0 ? *options.deadline : MaybeInt();
  }
  return units;
}

}  // namespace

std::string_view role_name(std::string_view thread_name) {
  const size_t last = thread_name.find_last_not_of("0123456789");
  return last == std::string_view::npos ? thread_name : thread_name.substr(0, last + 1);
}

Index::Index(const Trace& trace, const Options& options)
    : trace(trace),
      slices(trace.slices, trace.tracks.size(),
             [](const Slice& slice) { return slice.track_id.index(); }),
      units(find_units(trace, slices, options)),
      running_(trace.strings.find(kRunningState)),
      runnable_(trace.strings.find(kRunnableState)),
      preempted_(trace.strings.find(kPreemptedState)),
      in_io_(trace.strings.find("D")) {
  index_threads();
  index_kernel();
  index_tasks();
  index_losses();
  index_work();
  find_stages();
  find_servants();
  guess_servants();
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

void Index::index_threads() {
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
  // The others take single events from a stretch that is otherwise whole.
  const auto is_stretch = [](const Loss& loss) {
    return !loss.kernel_only && loss.reason != LossReason::kSignalHandler &&
           loss.reason != LossReason::kTooDeep;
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
      const MaybeInt finish = trace.tasks[id].finish_ts;
      if (!finish) continue;
      for (const UnitId unit : units.of_task[id.index()]) {
        add(unit.index(), Work{.end = *finish, .task = id});
      }
    }
  });
  work.sort_each(&Work::end);
}

void Index::find_stages() {
  std::map<std::pair<uint32_t, StringId>, uint32_t> numbers;
  for (const Turn turn : units.turns.rows()) {
    // Its first slice tells a stage from others on threads of the same name.
    const auto later = slices.since(track_of(turn.thread).index(), turn.ts);
    const bool has_slice = !later.empty() && trace.slices[later.front()].ts < turn.ts + turn.dur;
    const SliceId slice = has_slice ? later.front() : slice_at(turn.thread, turn.ts + 1).id;
    const StringId name = slice ? trace.slices[slice].name : StringId();

    const auto [entry, is_new] = numbers.try_emplace({role_of(turn.thread), name}, stages.size());
    if (is_new) stages.push_back({name});
    join_pool(stages[entry->second].threads, turn.thread);
    turn_stages_.push_back(entry->second);
    in_pipeline_[turn.thread.index()] = true;
  }
}

void Index::find_servants() {
  for (size_t thread = 0; thread < task_waits.keys(); ++thread) {
    const std::span<const TaskWait> waits = task_waits[thread];
    for (size_t i = 0; i < waits.size(); i += 1 + waits.size() / kSampleSize) {
      const Task task = trace.tasks[waits[i].task];
      const Id<ThreadState> sleep = states.at(thread, *task.finish_ts).id;
      const auto wake = sleep ? state_after(trace.thread_states[sleep]) : std::nullopt;
      if (!wake || !wake->waker_utid || !turns.all(wake->waker_utid.index()).empty()) continue;
      const Thread waker = trace.threads[wake->waker_utid];
      if (waker.kernel_only && waker.upid != task.upid) continue;
      join_pool(servants_of_device[task.device], wake->waker_utid);
      in_pipeline_[wake->waker_utid.index()] = true;
    }
  }
  for (const TaskScope scope : trace.task_scopes.rows()) {
    if (const ThreadId thread = trace.tracks[scope.track_id].utid)
      in_pipeline_[thread.index()] = true;
  }
}

/// Without wake-ups: the threads of a task's process that hold a CPU during its runs, and seldom
/// else.
void Index::guess_servants() {
  if (sees_all_threads || sched.empty()) return;
  const auto for_each_holder = [&](Timestamp ts, auto visit) {
    for (size_t cpu = 0; cpu < cpu_count; ++cpu) {
      const Id<Sched> row = sched.at(cpu, ts).id;
      if (row && trace.sched[row].utid) visit(trace.sched[row].utid);
    }
  };
  std::map<std::pair<StringId, ThreadId>, size_t> in_runs;
  std::vector<size_t> at_any_time(trace.threads.size());
  const size_t samples = std::min(trace.task_runs.size(), kSampleSize);
  for (size_t i = 0; i < samples; ++i) {
    const TaskRun run = trace.task_runs[Id<TaskRun>(i * trace.task_runs.size() / samples)];
    for_each_holder(run.ts + run.dur / 2, [&](ThreadId thread) {
      if (run.task_id && trace.threads[thread].upid == trace.tasks[run.task_id].upid)
        ++in_runs[{run.device, thread}];
    });
    const Duration stride = (trace.end - trace.start) / static_cast<Duration>(samples);
    for_each_holder(trace.start + stride * static_cast<Duration>(i),
                    [&](ThreadId thread) { ++at_any_time[thread.index()]; });
  }
  for (const auto& [key, count] : in_runs) {
    const auto [device, thread] = key;
    if (is_in_pipeline(thread) || 20 * count < samples ||
        2 * count < 3 * at_any_time[thread.index()])
      continue;
    join_pool(servants_of_device[device], thread);
    in_pipeline_[thread.index()] = true;
  }
}

void Index::find_usual_frequency() {
  if (frequencies.empty()) return;
  std::vector<double> seen;
  for (size_t i = 0; i < units.turns.size(); i += 1 + units.turns.size() / kSampleSize) {
    const Turn turn = units.turns[TurnId(i)];
    const Id<ThreadState> state = states.at(turn.thread.index(), turn.ts + 1).id;
    if (!state) continue;
    const auto samples = frequencies.before(trace.thread_states[state].cpu.index(), turn.ts + 1);
    if (!samples.empty()) seen.push_back(frequency_of(samples.back()));
  }
  if (!seen.empty()) usual_frequency = percentile(std::span(seen), 50);
}

}  // namespace weft::explain
