// Steps that launch work on a device, and need not wait for it.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/explain/thresholds.h"
#include "analysis/explain/units.h"
#include "trace/passes.h"

namespace weft::explain {
namespace {

/// The steps of each thread, and their runs on the engine that they use most.
class StepEnds {
 public:
  explicit StepEnds(Units& units)
      : units_(units), trace_(units.all.trace), steps_(units.all.size()) {}

  void settle() {
    choose_engines();
    if (engines_.empty()) return;
    find_first_runs();
    find_last_tasks();
    move_begins();
  }

 private:
  struct Step {
    Id<TaskRun> first_run;
    Id<TaskRun> run_before;  // on that engine
    /// A task of another engine that ends later overlaps the next step, and does not hold it up.
    Timestamp limit = kMinTimestamp;
  };

  /// None for a frame that ends when its program says so.
  ThreadId thread_of(UnitId id) const {
    const Unit unit = units_[id];
    const bool is_step = !unit.frame || units_.works_in_steps(unit.begin_thread);
    return is_step && unit.is_complete() ? unit.begin_thread : ThreadId();
  }

  void for_each_run_of_step(auto visit) const {
    for (const Id<TaskRun> id : trace_.task_runs.ids()) {
      for (const UnitId unit : units_.of_task[trace_.task_runs[id].task_id.index()]) {
        if (const ThreadId thread = thread_of(unit)) visit(id, unit, thread);
      }
    }
  }

  void choose_engines() {
    std::map<std::pair<ThreadId, TrackId>, double> totals;
    for_each_run_of_step([&](Id<TaskRun> id, UnitId, ThreadId thread) {
      totals[{thread, trace_.task_runs[id].track_id}] +=
          static_cast<double>(trace_.task_runs[id].dur);
    });
    for (const auto& [key, total] : totals) {
      TrackId& engine = engines_.try_emplace(key.first, key.second).first->second;
      if (total > totals.at({key.first, engine})) engine = key.second;
    }
  }

  void find_first_runs() {
    std::vector<Id<TaskRun>> before(trace_.task_runs.size());
    std::map<TrackId, Id<TaskRun>> last;
    for (const Id<TaskRun> id : trace_.task_runs.ids())
      before[id.index()] = std::exchange(last[trace_.task_runs[id].track_id], id);
    for_each_run_of_step([&](Id<TaskRun> id, UnitId unit, ThreadId thread) {
      Step& step = steps_[unit.index()];
      if (!step.first_run && trace_.task_runs[id].track_id == engines_[thread])
        step = {id, before[id.index()]};
    });

    std::map<ThreadId, Timestamp> next_starts;
    std::map<ThreadId, size_t> counts;
    for (size_t position = 0; position < steps_.size(); ++position)
      ++counts[thread_of(UnitId(position))];
    for (size_t position = steps_.size(); position-- > 0;) {
      const ThreadId thread = thread_of(UnitId(position));
      const Timestamp after_last = counts[thread] == 1 ? kMaxTimestamp : kMinTimestamp;
      Timestamp& next = next_starts.try_emplace(thread, after_last).first->second;
      steps_[position].limit = next;
      if (steps_[position].first_run) next = trace_.task_runs[steps_[position].first_run].ts;
    }
  }

  void find_last_tasks() {
    for_each_run_of_step([&](Id<TaskRun> id, UnitId unit, ThreadId thread) {
      const TaskRun run = trace_.task_runs[id];
      const MaybeTime finish = trace_.tasks[run.task_id].finish_ts;
      if (!finish || *finish <= units_[unit].end()) return;
      if (run.track_id == engines_[thread] || *finish <= steps_[unit.index()].limit)
        units_.all.links.at<&UnitLinks::last_task>(Id<UnitLinks>(unit.index())) = run.task_id;
    });
  }

  /// When the engine was done with what the process had launched before the step.
  Timestamp engine_free(const Unit& unit, const Step& step) const {
    if (!unit.last_task || !step.first_run) return kMinTimestamp;
    const TaskRun first = trace_.task_runs[step.first_run];
    const Task own = trace_.tasks[first.task_id];
    if (!step.run_before) {
      const bool has_waited = first.ts - own.submit_ts.value_or(first.ts) > kUnrecordedWork;
      return has_waited && units_.works_in_steps(unit.begin_thread) ? first.ts : kMinTimestamp;
    }
    const TaskRun run = trace_.task_runs[step.run_before];
    const Task task = run.task_id ? trace_.tasks[run.task_id] : Task();
    const bool is_earlier_launch =
        (!task.upid || task.upid == own.upid) && task.submit_ts.value_or(kMinTimestamp) < unit.ts;
    return is_earlier_launch ? std::min(run.ts + run.dur, first.ts) : kMinTimestamp;
  }

  /// A host that is ten steps ahead would otherwise have ten steps' time in each, and one slow
  /// kernel in ten of them.
  void move_begins() {
    std::map<ThreadId, Timestamp> busy_until;
    std::vector<bool> is_unfinished(steps_.size());
    std::map<ThreadId, std::vector<size_t>> overtaken;  // since the last step that was not
    for (size_t position = 0; position < steps_.size(); ++position) {
      const ThreadId thread = thread_of(UnitId(position));
      if (!thread) continue;
      const Unit unit = units_.all[position];
      Timestamp& until = busy_until.try_emplace(thread, kMinTimestamp).first->second;
      if (unit.end() <= until) {
        overtaken[thread].push_back(position);
        continue;
      }
      overtaken.erase(thread);
      const Timestamp begin = std::max(until, engine_free(unit, steps_[position]));
      if (begin > unit.ts && begin < unit.end())
        units_.all.links.at<&UnitLinks::head_start>(Id<UnitLinks>(position)) = begin - unit.ts;
      if (unit.last_task) until = unit.end();
    }
    // The recording stopped before the device came to these, so they are no steps to compare.
    for (const size_t position : overtaken | std::views::values | std::views::join)
      is_unfinished[position] = !units_.all[position].last_task;
    // A whole stream of such steps is one that has no work for the device.
    const auto is_cut = [&](UnitId id) { return is_unfinished[id.index()]; };
    for (std::vector<UnitId>& stream : units_.streams) {
      if (!std::ranges::all_of(stream, is_cut)) std::erase_if(stream, is_cut);
    }
  }

  Units& units_;
  const Trace& trace_;
  std::vector<Step> steps_;  // by unit
  std::map<ThreadId, TrackId> engines_;
};

}  // namespace

void add_passes(Units& units) {
  const Trace& trace = units.all.trace;
  std::map<ProcessId, ThreadId> leaders;
  std::vector<Stint> steps;
  for (const Turn turn : units.turns.rows()) {
    // Where steps are on several threads, nothing tells which of them another thread serves.
    if (!units.works_in_steps(turn.thread) ||
        leaders.try_emplace(trace.threads[turn.thread].upid, turn.thread).first->second !=
            turn.thread) {
      return;
    }
    steps.push_back({turn.ts, turn.dur, units.all.track_of(turn.thread), turn.unit.index()});
  }

  std::vector<std::pair<TrackId, Timestamp>> launches;
  for (const Task task : trace.tasks.rows()) {
    if (task.submit_ts && task.kind == TaskKind::kCompute)
      launches.emplace_back(units.all.track_of(task.submit_utid), *task.submit_ts);
  }
  std::ranges::sort(launches);
  const auto launches_kernel = [&](const Slice& slice) {
    const auto next = std::ranges::lower_bound(launches, std::pair(slice.track_id, slice.ts));
    return next != launches.end() && *next < std::pair(slice.track_id, slice.ts + slice.dur);
  };
  std::vector<Stint> stints = divide_steps(steps, trace.slices, trace.tracks, launches_kernel);
  if (stints.size() == steps.size()) return;

  std::ranges::stable_sort(stints, {},
                           [](const Stint& stint) { return std::pair(stint.ts, -stint.dur); });
  units.all.spans = std::exchange(units.turns, {});
  for (const Stint& stint : stints)
    units.turns.add({stint.ts, stint.dur, trace.tracks[stint.track].utid, UnitId(stint.step)});
}

void split_by_rank(Units& units) {
  const Trace& trace = units.all.trace;
  // A rank's stream goes by the name of its device, which no other has.
  std::map<ProcessId, StringId> devices;
  for (const Task task : trace.tasks.rows()) {
    if (task.device && units.works_in_steps(task.submit_utid))
      devices.try_emplace(task.upid, task.device);
  }
  if (devices.size() < 2) return;

  const std::string title(units.name_of(units.all.slice_name));
  const bool has_numbers = !units.all.numbers.empty();
  std::map<StringId, size_t> positions;
  std::vector<int64_t> numbers;
  units.streams.clear();
  for (size_t position = 0; position < units.all.size(); ++position) {
    const ThreadId thread = units.all[position].begin_thread;
    const auto device = thread ? devices.find(trace.threads[thread].upid) : devices.end();
    const StringId name = device == devices.end() ? units.all.slice_name : device->second;
    const auto [known, is_new] = positions.try_emplace(name, positions.size());
    if (is_new) units.streams.emplace_back();
    if (is_new && device != devices.end())
      units.titles[name] = fmt::format("{} on {}", title, trace.strings[name]);
    std::vector<UnitId>& stream = units.streams[known->second];
    const Id<UnitLinks> links(position);
    units.all.links.at<&UnitLinks::stream>(links) = name;
    units.all.links.at<&UnitLinks::previous>(links) = is_new ? UnitId() : stream.back();
    numbers.push_back(static_cast<int64_t>(stream.size()));
    stream.emplace_back(position);
  }
  if (!has_numbers) units.all.numbers = std::move(numbers);
}

void end_steps_with_tasks(Units& units) {
  const bool has_steps = units.source != UnitSource::kFrames || units.has_step_processes();
  if (has_steps && units.of_task.size() != 0) StepEnds(units).settle();
}

}  // namespace weft::explain
