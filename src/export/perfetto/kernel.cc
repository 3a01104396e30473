#include "export/perfetto/kernel.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

namespace weft::perfetto {
namespace {

using proto::Message;
using proto::TracePacket;

constexpr std::string_view kFrequency = "cpufreq";
constexpr std::string_view kIdle = "cpuidle";

bool has_ftrace_events(const Trace& trace) {
  return !trace.sched.empty() || !trace.thread_states.empty() || !trace.interrupts.empty() ||
         !trace.kernel_events.empty();
}

/// Perfetto reads states by the kernel's version, and we write them as 4.14 and later do.
void write_system_info(const Trace& trace, PacketWriter& packets) {
  std::string release = "4.14";
  for (const Metadata fact : trace.metadata.rows()) {
    const std::string value(trace.strings[fact.value]);
    if (trace.strings[fact.name] == kKernelReleaseKey && strverscmp(value.c_str(), "4.14") > 0) {
      release = value;
    }
  }
  auto packet = packets.packet();
  Message<proto::SystemInfo> info(packet, TracePacket::kSystemInfo);
  Message<proto::Utsname> kernel(info, proto::SystemInfo::kUtsname);
  kernel.add_string(proto::Utsname::kSysname, "Linux");
  kernel.add_string(proto::Utsname::kRelease, release);
}

/// Track descriptors tell the rest about a process.
void write_parents(const Trace& trace, const Layout& layout, PacketWriter& packets,
                   Timestamp start) {
  using proto::TreeProcess;
  for (const ProcessId id : trace.processes.ids()) {
    const Process process = trace.processes[id];
    if (!process.parent_upid) continue;
    auto packet = packets.packet_apart(start);
    Message<proto::ProcessTree> tree(packet, TracePacket::kProcessTree);
    Message<TreeProcess> entry(tree, proto::ProcessTree::kProcesses);
    entry.add_int32(TreeProcess::kPid, layout.pid_of(id));
    entry.add_int32(TreeProcess::kPpid, layout.pid_of(process.parent_upid));
    // Perfetto takes the first word for the name.
    entry.add_string(TreeProcess::kCmdline, std::string(trace.strings[process.name]));
    const std::string_view command = trace.strings[process.cmdline];
    if (const size_t space = command.find(' '); space != std::string_view::npos) {
      entry.add_string(TreeProcess::kCmdline, std::string(command.substr(space + 1)));
    }
  }
}

FtraceWriter::Task task_of(const Trace& trace, const Layout& layout, ThreadId thread,
                           MaybeInt priority = {}) {
  FtraceWriter::Task task;
  if (!thread) return task;
  return {layout.tid_of(thread), trace.strings[trace.threads[thread].name],
          static_cast<int32_t>(priority.value_or(task.priority))};
}

/// Perfetto has no way to say "unknown", so a CPU is idle between its rows.
void add_switches(Jobs& jobs, const Trace& trace, const Layout& layout, FtraceWriter& ftrace) {
  const auto switch_from = [&](const Sched& row, const Sched& next) {
    ftrace.add_switch(row.ts + row.dur, row.cpu, task_of(trace, layout, row.utid, row.priority),
                      trace.strings[row.end_state],
                      task_of(trace, layout, next.utid, next.priority));
  };
  const auto latest = std::make_shared<std::map<uint32_t, Sched>>();
  jobs.add_for_rows(trace.sched, [=](const Sched& row) {
    Sched before = std::exchange((*latest)[row.cpu], row);
    if (before.ts + before.dur != row.ts) {
      if (before.utid) switch_from(before, {});
      before = {.ts = row.ts};
    }
    before.cpu = row.cpu;
    switch_from(before, row);
  });
  jobs.add([=] {
    for (const auto& [cpu, row] : *latest) {
      if (row.utid && row.end_state) switch_from(row, {});
    }
  });
}

void write_cpu_state(const Trace& trace, const Counter& counter, FtraceWriter& ftrace) {
  const auto* state = std::get_if<int64_t>(&counter.value);
  if (state == nullptr || !is_cpu_state(trace, counter.track_id)) return;
  const Track track = trace.tracks[counter.track_id];
  ftrace.add_cpu_state(trace.strings[track.category] == kIdle ? proto::FtraceEvent::kCpuIdle
                                                              : proto::FtraceEvent::kCpuFrequency,
                       counter.ts, track.cpu.index(), static_cast<uint32_t>(*state));
}

}  // namespace

MaybeTime first_kernel_time(const Trace& trace) {
  MaybeTime first;
  const auto include = [&]<typename Row>(const Table<Row>& table) {
    if (table.empty()) return;
    const Timestamp ts = table[Id<Row>(0)].ts;
    first = std::min(ts, first.value_or(ts));
  };
  include(trace.sched);
  include(trace.thread_states);
  include(trace.interrupts);
  include(trace.kernel_events);
  include(trace.stack_samples);
  return first;
}

bool is_cpu_state(const Trace& trace, TrackId counter) {
  if (!counter || !trace.tracks[counter].cpu) return false;
  const std::string_view category = trace.strings[trace.tracks[counter].category];
  return category == kFrequency || category == kIdle;
}

void describe_kernel(const Trace& trace, const Layout& layout, PacketWriter& packets) {
  if (const MaybeTime start = first_kernel_time(trace)) {
    if (has_ftrace_events(trace)) write_system_info(trace, packets);
    write_parents(trace, layout, packets, *start);
  }
}

void add_kernel_tables(Jobs& jobs, const Trace& trace, const Layout& layout, FtraceWriter& ftrace) {
  add_switches(jobs, trace, layout, ftrace);
  jobs.add_for_rows(trace.thread_states, [&](const ThreadState& state) {
    if (!state.waker_cpu) return;
    ftrace.add_wake(state, layout.tid_of(state.waker_utid), task_of(trace, layout, state.utid));
  });
  jobs.add_for_rows(trace.interrupts, [&](const Interrupt& row) { ftrace.add_interrupt(row); });
  jobs.add_for_rows(trace.kernel_events, [&](const KernelEvent& event) {
    ftrace.add_generic(event, layout.tid_of(event.utid));
  });
  jobs.add_for_rows(trace.counters,
                    [&](const Counter& row) { write_cpu_state(trace, row, ftrace); });
  jobs.add([&] { ftrace.finish(); });
}

}  // namespace weft::perfetto
