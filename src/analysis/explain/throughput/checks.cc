#include "analysis/explain/throughput/checks.h"

#include <cmath>
#include <set>
#include <unordered_map>

#include "analysis/explain/graph/readiness.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "trace/runtime_marks.h"

namespace weft::explain {
namespace {

// These define the checks, and their titles state them.
constexpr Duration kLongSlice = 2 * kMillisecond;
constexpr Duration kLongDelay = kMillisecond;
constexpr double kOutlierRatio = 1.5;
constexpr Duration kOutlierMargin = kMillisecond;

struct Instance {
  StringId name;
  uint32_t variant = 0;  // of one name: the position in its task or frame, or which delay
  Timestamp ts;
  Duration value = 0;
  SliceId slice;
};

std::string_view main_state(const Index& index, SliceId id) {
  const Slice slice = index.trace.slices[id];
  const ThreadId thread = index.trace.tracks[slice.track_id].utid;
  const auto totals = index.states.times_between(thread, slice.ts, slice.ts + slice.dur).all;
  constexpr std::array<std::string_view, 4> kNotes = {"computing", "waiting for a CPU", "blocked",
                                                      "blocked on I/O"};
  const auto most = std::ranges::max_element(totals);
  return *most == 0 ? "no scheduler data" : kNotes[most - totals.begin()];
}

/// `each(visit)` is called twice: for the means, and to judge each instance against its own.
void judge(Check& check, auto each, auto is_flagged, auto note_of) {
  struct Group {
    double sum = 0;
    Finding finding;
    Instance worst;
  };
  std::unordered_map<uint64_t, Group> groups;
  const auto group_of = [&](const Instance& instance) -> Group& {
    return groups[uint64_t{instance.name.index()} << 32 | instance.variant];
  };
  each([&](const Instance& instance) {
    Group& group = group_of(instance);
    group.sum += static_cast<double>(instance.value);
    ++group.finding.count;
    ++check.examined;
  });
  each([&](const Instance& instance) {
    Group& group = group_of(instance);
    if (!is_flagged(instance.value, group.sum / static_cast<double>(group.finding.count))) return;
    if (group.finding.flagged++ == 0 || instance.value > group.worst.value) group.worst = instance;
  });
  for (const auto& [key, group] : groups) {
    const auto& [sum, finding, worst] = group;
    if (finding.flagged == 0) continue;
    check.findings.push_back({worst.name, note_of(worst), finding.count, finding.flagged,
                              std::llround(sum / static_cast<double>(finding.count)), worst.value,
                              worst.ts});
  }
  std::ranges::sort(check.findings, {}, [](const Finding& finding) {
    return std::tuple(-finding.worst, finding.worst_ts, finding.name, finding.note);
  });
}

/// The slices on threads that are a task's operators, or whose type or provider says CPU.
class CpuOperators {
 public:
  explicit CpuOperators(const Trace& trace)
      : trace_(trace),
        keys_{trace.strings.find(runtime_marks::kOperatorKeys[0]),
              trace.strings.find(runtime_marks::kOperatorKeys[1])} {}

  bool may_exist() const { return keys_[0] || keys_[1] || !trace_.task_scopes.empty(); }

  bool holds(const Slice& slice) const {
    if (!slice.task_id && !(slice.arg_set_id && (keys_[0] || keys_[1]))) return false;
    if (!trace_.tracks[slice.track_id].utid) return false;
    for (const Arg arg : trace_.args_of(slice.arg_set_id)) {
      const auto* text = std::get_if<StringId>(&arg.value);
      if (text != nullptr && (arg.key == keys_[0] || arg.key == keys_[1]) &&
          to_lower(trace_.strings[*text]).find(runtime_marks::kOnCpu) != std::string::npos) {
        return true;
      }
    }
    return static_cast<bool>(slice.task_id);
  }

 private:
  const Trace& trace_;
  std::array<StringId, 2> keys_;
};

Check check_long_slices(const Index& index, const CpuOperators& operators) {
  Check check{"long_slice", "Runtime slices of 2 ms or more"};
  const Trace& trace = index.trace;
  const StringId runtime = trace.strings.find(runtime_marks::kCategory);
  const auto each = [&](auto visit) {
    if (!runtime) return;
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      if (slice.category == runtime && slice.dur > 0 && !slice.incomplete &&
          !trace.strings[slice.name].ends_with(runtime_marks::kWaitSuffix) &&
          !operators.holds(slice)) {
        visit(Instance{slice.name, 0, slice.ts, slice.dur, id});
      }
    }
  };
  judge(
      check, each, [](Duration dur, double) { return dur >= kLongSlice; },
      [&](const Instance& worst) { return main_state(index, worst.slice); });
  return check;
}

Check check_cpu_operators(const Index& index, const CpuOperators& operators) {
  Check check{"cpu_operator", "CPU operators 1.5 times and 1 ms over their mean"};
  const Trace& trace = index.trace;
  const auto each = [&](auto visit) {
    if (!operators.may_exist()) return;
    std::vector<uint32_t> positions(trace.tasks.size());
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      if (slice.incomplete || !operators.holds(slice)) continue;
      visit(Instance{slice.name, slice.task_id ? positions[slice.task_id.index()]++ : 0, slice.ts,
                     slice.dur, id});
    }
  };
  const auto is_outlier = [](Duration value, double mean) {
    const auto dur = static_cast<double>(value);
    return dur > kOutlierRatio * mean && dur - mean > kOutlierMargin;
  };
  judge(check, each, is_outlier,
        [&](const Instance& worst) { return main_state(index, worst.slice); });
  return check;
}

Check check_delays(const Index& index) {
  Check check{"task_delay", "Dispatch and response delays over 1 ms"};
  const Trace& trace = index.trace;
  std::vector<bool> is_depended_on(trace.tasks.size());
  for (const TaskId id : trace.task_deps.column<&TaskDep::after_task_id>()) {
    if (id) is_depended_on[id.index()] = true;
  }
  const auto each = [&](auto visit) {
    for (const TaskId id : trace.tasks.ids()) {
      const Task task = trace.tasks[id];
      for (const Id<TaskRun> run_id : index.task_runs.all(id.index())) {
        const TaskRun run = trace.task_runs[run_id];
        const Readiness ready = readiness_of(index, run);
        if (!ready.submitted && !ready.is_known) continue;
        const Timestamp since = ready.is_known ? ready.ts() : run.ts;
        visit(Instance{task.name, 0, since, run.ts - since});
      }
      // With a task that depends on it, the host takes the result only with that one's.
      if (task.finish_ts && task.done_ts && !is_depended_on[id.index()]) {
        const Timestamp since = std::max(*task.finish_ts, task.wait_ts.value_or(kMinTimestamp));
        visit(Instance{task.name, 1, since, *task.done_ts - since});
      }
    }
  };
  judge(
      check, each, [](Duration delay, double) { return delay > kLongDelay; },
      [](const Instance& worst) { return worst.variant == 0 ? "dispatch" : "response"; });
  return check;
}

/// On an engine, each moment goes to the run that ends first.
std::vector<Duration> effective_times(const Index& index) {
  const Trace& trace = index.trace;
  std::vector<Duration> times(trace.task_runs.size());
  for (size_t engine = 0; engine < trace.tracks.size(); ++engine) {
    std::set<std::pair<Timestamp, Id<TaskRun>>> active;
    Timestamp now;
    const auto advance = [&](Timestamp to) {
      while (!active.empty() && now < to) {
        const auto [end, id] = *active.begin();
        times[id.index()] += std::min(end, to) - now;
        now = std::min(end, to);
        if (end <= to) active.erase(active.begin());
      }
      now = to;
    };
    for (const Id<TaskRun> id : index.engine_runs.all(engine)) {
      advance(trace.task_runs[id].ts);
      active.emplace(index.engine_runs.end_of(id), id);
    }
    advance(kMaxTimestamp);
  }
  return times;
}

Check check_occupancy(const Index& index) {
  Check check{"engine_occupancy", "Engine time 1.5 times its mean"};
  const Trace& trace = index.trace;
  const std::vector<Duration> times = effective_times(index);
  const auto each = [&](auto visit) {
    // One kernel may serve many layers of a network, each with data of another size.
    HashMap<uint64_t, uint32_t> runs_in_frame;
    for (const TaskId task : trace.tasks.ids()) {
      const std::span<const UnitId> frames = index.units.of_task[task.index()];
      uint32_t runs_in_task = 0;
      uint32_t& position = frames.empty() ? runs_in_task
                                          : runs_in_frame[uint64_t{frames.front().index()} << 32 |
                                                          trace.tasks[task].name.index()];
      for (const Id<TaskRun> id : index.task_runs.all(task.index())) {
        const TaskRun run = trace.task_runs[id];
        if (run.dur > 0 && !run.incomplete)
          visit(Instance{trace.tasks[task].name, position++, run.ts, times[id.index()]});
      }
    }
  };
  judge(
      check, each,
      [](Duration time, double mean) { return static_cast<double>(time) > kOutlierRatio * mean; },
      [](const Instance&) { return ""; });
  return check;
}

}  // namespace

std::array<Check, 4> run_checks(const Index& index) {
  const CpuOperators operators(index.trace);
  return {check_long_slices(index, operators), check_cpu_operators(index, operators),
          check_delays(index), check_occupancy(index)};
}

}  // namespace weft::explain
