// The part of the index that no record states, and that is learnt from how the program behaves.
#include "analysis/explain/habits.h"

#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"
#include "base/hash_map.h"

namespace weft::explain {
namespace {

/// A stage is known by its first slice, and named after its longest.
StringId longest_slice(const Index& index, std::span<const Turn> turns) {
  std::map<StringId, Duration> totals;
  for (const Turn& turn : turns) {
    const size_t track = index.track_of(turn.thread).index();
    for (Timestamp ts = turn.ts;;) {
      const auto later = index.slices.since(track, ts);
      if (later.empty() || index.trace.slices[later.front()].ts >= turn.ts + turn.dur) break;
      const Slice slice = index.trace.slices[later.front()];
      totals[without_number(index.trace, slice.name)] += std::min(slice.dur, turn.dur);
      ts = slice.ts + std::max<Duration>(slice.dur, 1);
    }
  }
  const auto longest =
      std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second; });
  return longest == totals.end() ? StringId() : longest->first;
}

void for_each_holder(const Index& index, Timestamp ts, auto visit) {
  for (size_t cpu = 0; cpu < index.cpu_count; ++cpu) {
    const Id<Sched> row = index.sched.at(cpu, ts).id;
    if (row && index.trace.sched[row].utid) visit(index.trace.sched[row].utid);
  }
}

}  // namespace

StringId without_number(const Trace& trace, StringId name) {
  const std::string_view text = trace.strings[name];
  const size_t mark = text.find_last_not_of("0123456789");
  if (mark == std::string_view::npos || text[mark] != '#') return name;
  const StringId stem = trace.strings.find(text.substr(0, mark));
  return stem ? stem : name;
}

void Index::find_stages() {
  std::map<std::pair<uint32_t, StringId>, uint32_t> numbers;
  std::vector<std::vector<Turn>> examples;
  const auto enrol = [&](ThreadId thread, StringId first_slice) {
    const StringId name = first_slice ? without_number(trace, first_slice) : StringId();
    const auto [entry, is_new] = numbers.try_emplace({role_of(thread), name}, stages.size());
    if (is_new) {
      stages.push_back({name});
      examples.emplace_back();
    }
    join_pool(stages[entry->second].threads, thread);
    in_pipeline_[thread.index()] = true;
    return entry->second;
  };
  HashMap<uint64_t, uint32_t> enrolled;
  for (const TurnId id : units.turns.ids()) {
    const Timestamp ts = units.turns[id].ts;
    const ThreadId thread = units.turns[id].thread;
    if (!thread) continue;
    // Its first slice tells a stage from others on threads of the same name.
    const auto later = slices.since(track_of(thread).index(), ts);
    const bool has_slice = !later.empty() && trace.slices[later.front()].ts < turns.end_of(id);
    const SliceId slice = has_slice ? later.front() : slice_at(thread, ts + 1).id;
    const StringId name = slice ? trace.slices[slice].name : StringId();

    const uint64_t key = uint64_t{thread.index()} << 32 | name.index();
    auto known = enrolled.find(key);
    if (known == enrolled.end()) known = enrolled.emplace(key, enrol(thread, name)).first;
    const uint32_t stage = known->second;
    if (examples[stage].size() < 32) examples[stage].push_back(units.turns[id]);
    if (stage != 0) units.turns.at<&Turn::stage>(id) = stage;
  }
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    if (const StringId name = longest_slice(*this, examples[stage])) stages[stage].name = name;
  }
}

void Index::find_servants() {
  for (size_t thread = 0; thread < task_waits.keys(); ++thread) {
    const std::span<const TaskWait> waits = task_waits[thread];
    for (size_t i = 0; i < waits.size(); i += 1 + waits.size() / kHabitSamples) {
      const Task task = trace.tasks[waits[i].task];
      const Id<ThreadState> sleep = states.at(thread, *task.finish_ts).id;
      const auto wake = sleep ? states.after(trace.thread_states[sleep]) : std::nullopt;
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
  std::map<std::pair<StringId, ThreadId>, size_t> in_runs;
  std::vector<size_t> at_any_time(trace.threads.size());
  const size_t samples = std::min(trace.task_runs.size(), kHabitSamples);
  for (size_t i = 0; i < samples; ++i) {
    const TaskRun run = trace.task_runs[Id<TaskRun>(i * trace.task_runs.size() / samples)];
    for_each_holder(*this, run.ts + run.dur / 2, [&](ThreadId thread) {
      if (run.task_id && trace.threads[thread].upid == trace.tasks[run.task_id].upid)
        ++in_runs[{run.device, thread}];
    });
    const Duration stride = (trace.end - trace.start) / static_cast<Duration>(samples);
    for_each_holder(*this, trace.start + stride * static_cast<Duration>(i),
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

/// A driver that reports runs as they happen holds a CPU at each start and finish.
void Index::find_drivers() {
  for (const auto& [device, engines] : engines_of_device) {
    for (const TrackId engine : engines) {
      const auto runs = engine_runs.all(engine.index());
      std::map<ThreadId, size_t> sightings;
      size_t moments = 0;
      for (size_t i = 0; i < runs.size(); i += 1 + runs.size() / 64, moments += 2) {
        for (const Timestamp ts : {trace.task_runs[runs[i]].ts, engine_runs.end_of(runs[i])}) {
          for_each_holder(*this, ts, [&](ThreadId thread) { ++sightings[thread]; });
        }
      }
      for (const auto& [thread, count] : sightings) {
        if (moments < 10 || 20 * count < 19 * moments || trace.threads[thread].kernel_only ||
            !turns.all(thread.index()).empty()) {
          continue;
        }
        join_pool(servants_of_device[device], thread);
        in_pipeline_[thread.index()] = true;
      }
    }
  }
}

void Index::find_serial_devices() {
  std::map<StringId, Timestamp> busy_until;
  for (const auto& [device, engines] : engines_of_device) {
    if (engines.size() > 1) busy_until[device] = kMinTimestamp;
  }
  for (const TaskRun run : trace.task_runs.rows()) {
    if (busy_until.empty()) break;
    const auto device = busy_until.find(run.device);
    if (device == busy_until.end() || run.incomplete) continue;
    if (run.ts + kEngineTimingError < device->second) {
      busy_until.erase(device);
    } else {
      device->second = run.ts + run.dur;
    }
  }
  for (const auto& [device, until] : busy_until)
    serial_devices_.try_emplace(device, serial_devices_.size());
  if (serial_devices_.empty()) return;
  serial_runs_ = Timeline(trace.task_runs, serial_devices_.size(), [&](const TaskRun& run) {
    const auto found = serial_devices_.find(run.device);
    return found == serial_devices_.end() ? SIZE_MAX : found->second;
  });
}

void Index::find_watched_tasks() {
  std::map<StringId, std::vector<Duration>> delays;
  for (size_t i = 0; i < trace.tasks.size(); i += 1 + trace.tasks.size() / kHabitSamples) {
    const Task task = trace.tasks[TaskId(i)];
    if (!task.wait_ts && task.finish_ts && task.done_ts)
      delays[task.name].push_back(*task.done_ts - *task.finish_ts);
  }
  for (auto& [name, values] : delays) {
    if (percentile(std::span(values), 50) <= kWakeReaction) watched_tasks.insert(name);
  }
}

}  // namespace weft::explain
