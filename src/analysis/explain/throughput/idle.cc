// Why engines were idle: each gap is put down to what the next run was waiting for.
#include <array>
#include <map>

#include "analysis/explain/graph/readiness.h"
#include "analysis/explain/throughput/throughput.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

class IdleTally {
 public:
  IdleTally(const Index& index, const Coverage& watched)
      : index_(index), trace_(index.trace), watched_(watched), use_(watched, bounds_of(trace_)) {}

  /// For a slice, `run` is none.
  void add_busy(TrackId engine, Interval interval, Id<TaskRun> run) {
    const Interval gap = use_.add(interval);
    if (gap.length() == 0) return;
    if (!run) {
      // A slice may begin a moment before the run that it holds, or only interrupt the wait for it.
      const auto later = index_.engine_runs.since(engine.index(), interval.from);
      if (!later.empty()) run = later.front();
    }
    add_gap(gap, run ? trace_.task_runs[run] : TaskRun());
  }

  EngineTime finish(TrackId engine) {
    const Interval gap = use_.last_gap();
    add(index_.losses.may_hide(engine, gap.from, gap.to) ? IdleReason::kUnknown
                                                         : IdleReason::kNoTask,
        {}, watched_.within(gap));
    EngineTime time{engine, use_.busy(), use_.idle()};
    for (const auto& [key, dur] : totals_) {
      const auto [reason, culprit, is_thread] = key;
      time.reasons.push_back({reason, culprit, dur, is_thread});
    }
    std::ranges::stable_sort(time.reasons, std::greater(), &IdleTime::dur);
    return time;
  }

 private:
  void add(IdleReason reason, StringId culprit, Duration dur, bool is_thread = false) {
    if (dur > 0) totals_[{reason, culprit, is_thread}] += dur;
  }

  void add_gap(Interval gap, const TaskRun& run) {
    const Timestamp from = gap.from;
    const Task task = run.task_id ? trace_.tasks[run.task_id] : Task();
    if (!task.submit_ts || index_.losses.may_hide(run.track_id, from, gap.to))
      return add(IdleReason::kUnknown, {}, watched_.within(gap));
    const auto within = [&](Timestamp ts) { return std::clamp(ts, from, gap.to); };
    const Readiness readiness = readiness_of(index_, run);
    const Timestamp submitted = within(*readiness.submitted);
    const Timestamp ready = within(readiness.ts());
    add(readiness.is_known ? IdleReason::kDispatch : IdleReason::kUnknown, {}, gap.to - ready);
    add(IdleReason::kDependency,
        readiness.awaited ? trace_.tasks[readiness.awaited].name : StringId(), ready - submitted);

    const std::span<const UnitId> units = index_.units.of_task[run.task_id.index()];
    const UnitId unit = units.empty() ? UnitId() : units.back();
    const Timestamp begun = unit ? std::min(submitted, within(index_.units[unit].begin() -
                                                              index_.units[unit].head_start))
                                 : from;
    add(IdleReason::kNoFrame, {}, begun - from);
    add_host(begun, submitted, unit, task.submit_utid);
  }

  /// The stage that had the frame at a few moments, or else what the submitter was doing.
  void add_host(Timestamp from, Timestamp to, UnitId unit, ThreadId submitter) {
    const WorkList work = index_.work_of(unit);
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
          dur, !slice);
      from += dur;
    }
  }

  const Index& index_;
  const Trace& trace_;
  const Coverage& watched_;
  Utilisation use_;
  std::map<std::tuple<IdleReason, StringId, bool>, Duration> totals_;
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
  const Coverage watched = watched_time(trace);
  std::map<TrackId, IdleTally> tallies;
  for_each_engine_interval(trace, [&](TrackId engine, Interval interval, Id<TaskRun> run) {
    if (!index.engine_runs.all(engine.index()).empty())
      tallies.try_emplace(engine, index, watched).first->second.add_busy(engine, interval, run);
  });
  std::vector<EngineTime> engines;
  engines.reserve(tallies.size());
  for (auto& [engine, tally] : tallies) engines.push_back(tally.finish(engine));
  return engines;
}

}  // namespace weft::explain
