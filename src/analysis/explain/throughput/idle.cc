// Why engines were idle: each gap is put down to what the next run was waiting for.
#include <array>
#include <map>

#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {
namespace {

class IdleTally {
 public:
  explicit IdleTally(const Index& index) : index_(index), trace_(index.trace) {}

  void add(IdleReason reason, StringId culprit, Duration dur) {
    if (dur > 0) totals_[{reason, culprit}] += dur;
  }

  void add_gap(Timestamp from, const TaskRun& run) {
    const Task task = run.task_id ? trace_.tasks[run.task_id] : Task();
    if (!task.submit_ts || index_.has_lost(from, run.ts))
      return add(IdleReason::kUnknown, {}, run.ts - from);
    const auto within = [&](Timestamp ts) { return std::clamp(ts, from, run.ts); };
    const Timestamp submitted = within(*task.submit_ts);

    // A task's later run waits for its earlier one, as for a dependency.
    Timestamp ready = submitted;
    StringId awaited;
    const auto wait_for = [&](Timestamp end, StringId name) {
      if (within(end) <= ready) return;
      ready = within(end);
      awaited = name;
    };
    for (const TaskId id : index_.dependencies[run.task_id.index()]) {
      wait_for(trace_.tasks[id].finish_ts.value_or(kDawn), trace_.tasks[id].name);
    }
    if (const auto earlier = index_.task_runs.before(run.task_id.index(), run.ts);
        !earlier.empty() && index_.task_runs.end_of(earlier.back()) <= run.ts) {
      wait_for(index_.task_runs.end_of(earlier.back()), task.name);
    }
    add(IdleReason::kDispatch, {}, run.ts - ready);
    add(IdleReason::kDependency, awaited, ready - submitted);

    const std::span<const UnitId> units = index_.units.of_task[run.task_id.index()];
    const UnitId unit = units.empty() ? UnitId() : units.back();
    const Timestamp begun = unit ? std::min(submitted, within(index_.units[unit].ts)) : from;
    add(IdleReason::kNoFrame, {}, begun - from);
    add_host(begun, submitted, unit, task.submit_utid);
  }

  std::vector<IdleTime> longest_first() const {
    std::vector<IdleTime> reasons;
    reasons.reserve(totals_.size());
    for (const auto& [key, dur] : totals_) reasons.push_back({key.first, key.second, dur});
    std::ranges::stable_sort(reasons, std::greater(), &IdleTime::dur);
    return reasons;
  }

 private:
  /// The stage that had the frame at a few moments, or else what the submitter was doing.
  void add_host(Timestamp from, Timestamp to, UnitId unit, ThreadId submitter) {
    const std::span<const Work> work = index_.work[unit.index()];
    for (int parts = 8; to > from; --parts) {
      const Duration dur = std::max<Duration>((to - from) / parts, 1);
      const Timestamp moment = from + (dur + 1) / 2;
      const std::span later(std::ranges::lower_bound(work, moment, {}, &Work::end), work.end());
      ThreadId thread = submitter;
      for (const Work& next : later | std::views::take(Index::kLargestPool)) {
        if (!next.turn || index_.units.turns[next.turn].ts >= moment) continue;
        thread = index_.units.turns[next.turn].thread;
        break;
      }
      const SliceId slice = index_.slice_at(thread, moment).id;
      add(IdleReason::kHost,
          slice    ? trace_.slices[slice].name
          : thread ? trace_.threads[thread].name
                   : StringId(),
          dur);
      from += dur;
    }
  }

  const Index& index_;
  const Trace& trace_;
  std::map<std::pair<IdleReason, StringId>, Duration> totals_;
};

}  // namespace

std::string_view name_of(IdleReason reason) {
  constexpr std::array<std::string_view, 6> kNames = {"unknown", "no_frame",   "no_task",
                                                      "host",    "dependency", "dispatch"};
  return kNames[static_cast<size_t>(reason)];
}

std::vector<EngineTime> find_idle_reasons(const Index& index) {
  const Trace& trace = index.trace;
  if (trace.task_runs.empty()) return {};
  const Timestamp start = trace.task_runs[Id<TaskRun>(0)].ts;
  Timestamp end = start;
  for (const TaskRun run : trace.task_runs.rows()) end = std::max(end, run.ts + run.dur);

  std::vector<EngineTime> engines;
  for (const TrackId track : trace.tracks.ids()) {
    if (index.engine_runs.all(track.index()).empty()) continue;
    EngineTime& engine = engines.emplace_back(EngineTime{track});
    IdleTally tally(index);
    Timestamp busy_until = start;
    for (const Id<TaskRun> id : index.engine_runs.all(track.index())) {
      const TaskRun run = trace.task_runs[id];
      if (run.ts > busy_until) tally.add_gap(busy_until, run);
      engine.busy += std::max<Duration>(0, run.ts + run.dur - std::max(run.ts, busy_until));
      busy_until = std::max(busy_until, run.ts + run.dur);
    }
    tally.add(index.has_lost(busy_until, end) ? IdleReason::kUnknown : IdleReason::kNoTask, {},
              end - busy_until);
    engine.idle = end - start - engine.busy;
    engine.reasons = tally.longest_first();
  }
  return engines;
}

}  // namespace weft::explain
