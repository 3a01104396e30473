#include "analysis/explain/activity.h"

#include <fmt/core.h>

#include <array>

#include "trace/machine_facts.h"

namespace weft::explain {

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 21> kNames = {
      "unknown",  "compute",    "slice",     "preempted", "interrupt", "sleep",      "io",
      "wakeup",   "steal",      "throttled", "queue",     "device",    "transfer",   "stall",
      "dispatch", "completion", "quota",     "slow_core", "tracer",    "page_fault", "reclaim"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view name_of(Evidence evidence) {
  constexpr std::array<std::string_view, 4> kNames = {"recorded", "kernel", "sampled", "inferred"};
  return kNames[static_cast<size_t>(evidence)];
}

std::string_view name_of(const Trace& trace, ThreadId thread) {
  return thread ? trace.strings[trace.threads[thread].name] : "";
}

std::string_view name_of(const Trace& trace, SliceId slice) {
  return slice ? trace.strings[trace.slices[slice].name] : "";
}

std::string_view name_of(const Trace& trace, ProcessId process) {
  return process ? trace.strings[trace.processes[process].name] : "";
}

std::vector<Waiter> chain_of(const Activity& activity) {
  std::vector<Waiter> chain;
  for (const Waiter* waiter = activity.waiter; waiter != nullptr; waiter = waiter->next)
    chain.push_back(*waiter);
  std::ranges::reverse(chain);
  return chain;
}

const Waiter* find_waiter(const Waiter* chain, ThreadId thread) {
  while (chain != nullptr && chain->thread != thread) chain = chain->next;
  return chain;
}

const Waiter* lock_waiter_of(const Activity& activity) {
  const Waiter* waiter = activity.waiter;
  while (waiter != nullptr && waiter->lock.empty()) waiter = waiter->next;
  return waiter;
}

ProcessId culprit_process(const Trace& trace, const Activity& activity) {
  if (activity.kind == Kind::kQueue && activity.task) return trace.tasks[activity.task].upid;
  return activity.culprit_thread ? trace.threads[activity.culprit_thread].upid : ProcessId();
}

std::string culprit_of(const Trace& trace, const Activity& activity) {
  switch (activity.kind) {
    case Kind::kUnknown:
      return activity.doubt == Doubt::kLostEvents   ? "lost events"
             : activity.doubt == Doubt::kClockError ? "clock error"
             : activity.doubt == Doubt::kOtherRank  ? "another rank"
                                                    : "missing data";
    case Kind::kWakeup:
    case Kind::kSteal:
    case Kind::kSlowCore:
    case Kind::kThrottled: return fmt::format("cpu {}", activity.cpu.index());
    case Kind::kTracer: return "weft";
    case Kind::kQuota:
      if (!activity.culprit_name) return activity.is_real_time ? "real-time threads" : "a cgroup";
      return std::string(machine_facts::cgroup_of(trace.strings[activity.culprit_name]));
    case Kind::kStall:
      return std::string(activity.stall == StallKind::kUnknown ? "stall" : name_of(activity.stall));
    default: break;
  }
  if (activity.kind == Kind::kPreempted && !activity.culprit_thread) return "an unrecorded thread";

  std::string_view name = activity.culprit_thread ? name_of(trace, activity.culprit_thread)
                                                  : trace.strings[activity.culprit_name];
  if (name.empty()) name = "(unnamed)";
  const std::string_view process = name_of(trace, culprit_process(trace, activity));
  const bool names_process = activity.kind == Kind::kQueue && activity.task && !process.empty();
  return names_process ? fmt::format("{} ({})", name, process) : std::string(name);
}

}  // namespace weft::explain
