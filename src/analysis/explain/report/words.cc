#include "analysis/explain/report/words.h"

#include <fmt/core.h>

namespace weft::explain {
namespace {

std::string thread_label(const Trace& trace, ThreadId thread) {
  const bool has_only_tid = thread && name_of(trace, thread).empty() && trace.threads[thread].tid;
  return has_only_tid ? fmt::format("thread {}", *trace.threads[thread].tid)
                      : label(name_of(trace, thread));
}

std::string with_process(const Trace& trace, const Activity& activity) {
  std::string text = label(culprit_of(trace, activity));
  const ProcessId process = culprit_process(trace, activity);
  if (!process || !trace.processes[process].pid) return text;
  const std::string_view name = name_of(trace, process);
  const bool is_plain = name.empty() || name == name_of(trace, activity.culprit_thread);
  return fmt::format("{} ({}pid {})", text, is_plain ? "" : label(name) + ", ",
                     *trace.processes[process].pid);
}

/// "infer was in preprocess"
std::string whereabouts(const Trace& trace, const Activity& activity) {
  const std::string thread = thread_label(trace, activity.thread);
  return activity.slice ? fmt::format("{} was in {}", thread, label(name_of(trace, activity.slice)))
                        : thread + " wanted to run";
}

/// "infer slept in preprocess"
std::string actor(const Trace& trace, const Activity& activity, std::string_view verb) {
  return fmt::format(
      "{} {} {}", thread_label(trace, activity.thread), verb,
      activity.slice ? "in " + label(name_of(trace, activity.slice)) : "outside any slice");
}

std::string task_name(const Trace& trace, const Activity& activity) {
  return label(activity.task ? trace.strings[trace.tasks[activity.task].name] : "");
}

/// " on npu"
std::string on_device(const Trace& trace, const Activity& activity) {
  const StringId device = activity.task ? trace.tasks[activity.task].device : StringId();
  return device ? " on " + label(trace.strings[device]) : "";
}

/// A task may have operators that a thread does between its runs on the device.
std::string where_it_ran(const Index& index, const Activity& activity) {
  const Trace& trace = index.trace;
  if (activity.slice && activity.thread && !index.task_runs.all(activity.task.index()).empty()) {
    const Slice slice = trace.slices[activity.slice];
    if (!index.task_runs.overlaps(activity.task.index(), slice.ts, slice.ts + slice.dur)) {
      return " on " + thread_label(trace, activity.thread);
    }
  }
  return on_device(trace, activity);
}

std::string describe_queue(const Trace& trace, const Activity& activity) {
  if (activity.task && !activity.for_unit) {
    const std::string_view process = name_of(trace, culprit_process(trace, activity));
    const FrameId frame = trace.tasks[activity.task].frame_id;
    return fmt::format("task {}{}{} was ahead in the queue{}", task_name(trace, activity),
                       frame ? " for " + label(trace.strings[trace.frames[frame].stream]) : "",
                       process.empty() ? "" : " of " + label(process), on_device(trace, activity));
  }
  const std::string stage =
      activity.task ? label(trace.strings[activity.culprit_name]) + on_device(trace, activity)
                    : label(culprit_of(trace, activity));
  return activity.for_unit ? fmt::format("frames came faster than {} takes them", stage)
                           : fmt::format("{} was busy with another stream", stage);
}

std::string describe_doubt(const Activity& activity) {
  switch (activity.doubt) {
    case Doubt::kLostEvents: return "unknown: events were lost";
    case Doubt::kClockError: return "unknown: within the error of the device's clock";
    case Doubt::kOtherRank:
      return "unknown: a collective ran, or waited for a rank that is not in the trace";
    case Doubt::kMissingData: break;
  }
  return "unknown: nothing was recorded of that time";
}

}  // namespace

std::string format_share(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string headline_of(const Explanation& explanation, const Cause& cause) {
  const Trace& trace = explanation.index().trace;
  const Activity& activity = cause.activity;
  const std::string culprit = label(culprit_of(trace, activity));
  const uint32_t cpu = activity.cpu.index();
  switch (activity.kind) {
    case Kind::kUnknown: break;
    case Kind::kCompute:
      return activity.is_own && activity.slice ? culprit + " computed for longer"
                                               : actor(trace, activity, "computed");
    case Kind::kSlice: return culprit + " took longer";
    case Kind::kPreempted: return fmt::format("{} held CPU {}", culprit, cpu);
    case Kind::kInterrupt: return fmt::format("interrupt {} held CPU {}", culprit, cpu);
    case Kind::kSleep: return actor(trace, activity, "slept");
    case Kind::kIo: return actor(trace, activity, "was blocked on I/O");
    case Kind::kWakeup: return fmt::format("CPU {} was slow to wake", cpu);
    case Kind::kSteal: return fmt::format("the hypervisor took CPU {}", cpu);
    case Kind::kThrottled: return fmt::format("CPU {} ran slower than usual", cpu);
    case Kind::kQuota: return fmt::format("the CPU quota of {} ran out", culprit);
    case Kind::kSlowCore: return fmt::format("it ran on CPU {}, a weaker core than usual", cpu);
    case Kind::kTracer: return "Weft itself took the time";
    case Kind::kQueue: return describe_queue(trace, activity);
    case Kind::kDevice:
      return fmt::format("{} ran longer{}", culprit, where_it_ran(explanation.index(), activity));
    case Kind::kTransfer: return fmt::format("transfer {} took longer", culprit);
    case Kind::kStall:
      return fmt::format("{} stalled ({}){}", task_name(trace, activity), culprit,
                         on_device(trace, activity));
    case Kind::kDispatch: return fmt::format("{} started late, with its engine idle", culprit);
    case Kind::kCompletion:
      return fmt::format("the host learnt late that {} had finished", culprit);
  }
  return describe_doubt(activity);
}

std::string evidence_of(const Explanation& explanation, const Cause& cause) {
  const Trace& trace = explanation.index().trace;
  const Activity& activity = cause.activity;
  std::string text = headline_of(explanation, cause);
  switch (activity.kind) {
    case Kind::kPreempted:
      text = fmt::format("{} held CPU {}", with_process(trace, activity), activity.cpu.index());
      [[fallthrough]];
    case Kind::kInterrupt:
    case Kind::kWakeup:
    case Kind::kSteal:
    case Kind::kThrottled: text += " while " + whereabouts(trace, activity); break;
    case Kind::kCompute: text = actor(trace, activity, "computed"); break;
    case Kind::kSlice:
      text +=
          fmt::format(" on {}; no scheduler data says why", thread_label(trace, activity.thread));
      break;
    case Kind::kDevice:
    case Kind::kTransfer:
      if (activity.task && trace.tasks[activity.task].name != activity.culprit_name) {
        text += ", in task " + task_name(trace, activity);
      }
      break;
    case Kind::kQueue:
      if (const ProcessId process = culprit_process(trace, activity);
          activity.task && !activity.for_unit && process && trace.processes[process].pid) {
        text += fmt::format(" (pid {})", *trace.processes[process].pid);
      }
      break;
    default: break;
  }
  const std::vector<Waiter> chain = chain_of(activity);
  for (const Waiter& waiter : std::views::reverse(chain)) {
    text += fmt::format(", which {} waited for{}", thread_label(trace, waiter.thread),
                        waiter.slice ? " in " + label(name_of(trace, waiter.slice)) : "");
  }
  return text;
}

std::string path_query(const Unit& unit) {
  return unit.frame
             ? fmt::format("select * from critical_path where frame_id = {}", unit.frame.index())
             : fmt::format("select * from critical_path where number = {}", unit.number);
}

}  // namespace weft::explain
