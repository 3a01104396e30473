// The names under which a trace states facts about the machine. docs/system.md describes them.
#pragma once

#include <string_view>

namespace weft::machine_facts {

/// Counters of a CPU's clock, in kHz.
constexpr std::string_view kFrequencyCategory = "cpufreq";

/// Counters of a CPU, which say what kind of core it is: "cpu 4 capacity".
constexpr std::string_view kCoreCategory = "cpukind";
constexpr std::string_view kCapacity = "capacity";
constexpr std::string_view kTopFrequency = "top frequency";
/// It takes no timer ticks while it has only one thread to run.
constexpr std::string_view kTickless = "tickless";

/// Counters of a cgroup with a CPU limit, in ns: "/camera quota".
constexpr std::string_view kCgroupCategory = "cgroup";
/// Each process that is under the limit has this one.
constexpr std::string_view kQuota = "quota";
constexpr std::string_view kPeriod = "period";
/// The sum over all CPUs and all time. It grows at the moment when the threads may run again.
constexpr std::string_view kThrottled = "throttled";

/// Only a virtual machine has this counter: "cpu 0 steal".
constexpr std::string_view kLoadCategory = "load";
constexpr std::string_view kSteal = "steal";

/// In `metadata`, of a process that is Weft's own.
constexpr std::string_view kTracerKey = "tracer";
/// In `metadata`, of a running process that the recorder was told to attach to.
constexpr std::string_view kAttachedKey = "attached";
/// In `metadata`, in ns: the deadline that the recorder was given for streams that have none.
constexpr std::string_view kDeadlineKey = "deadline";
/// The slice with which an adapter marks time that it has added.
constexpr std::string_view kTracerSlice = "weft profiling";

/// Whether a hard interrupt is that of a CPU's own timer: "local_timer", "arch_timer".
constexpr bool is_cpu_timer(std::string_view interrupt_name) {
  return interrupt_name.ends_with("timer");
}

/// "/camera" for "/camera quota".
constexpr std::string_view cgroup_of(std::string_view counter_name) {
  return counter_name.substr(0, counter_name.rfind(' '));
}

}  // namespace weft::machine_facts
