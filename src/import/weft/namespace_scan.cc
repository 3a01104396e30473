#include "import/weft/namespace_scan.h"

#include <algorithm>
#include <bit>

#include "format/origins.h"
#include "format/system.h"
#include "trace/tracker.h"

namespace weft {
namespace {

/// /proc gives a process's start in these.
constexpr Duration kStartTick = 10 * kMillisecond;
/// Beyond the error of its clock, an event's time may be off by this much from the kernel's.
constexpr Duration kMomentSlack = 5 * kMicrosecond;
/// An event whose time is less certain tells too little.
constexpr Duration kWidestMomentError = 200 * kMicrosecond;

}  // namespace

Timestamp start_in(uint64_t process_number) {
  return Timestamp(static_cast<uint32_t>(process_number) * kStartTick);
}

uint32_t OuterIds::tid_of(const Process& process, uint32_t inner_tid, Timestamp ts) const {
  const auto later = threads.upper_bound({process, inner_tid, ts + kWidestMomentError});
  if (later == threads.begin()) return 0;
  const auto& [key, tid] = *std::prev(later);
  return std::get<0>(key) == process && std::get<1>(key) == inner_tid ? tid : 0;
}

NamespaceScan::NamespaceScan(const TracedProcesses& traced,
                             const std::map<uint32_t, SourceNames>& sources,
                             TraceBuilder& builder) {
  const auto system = std::ranges::find_if(
      sources, [](const auto& entry) { return entry.second.system.has_value(); });
  if (system == sources.end()) return;
  for (const auto& [identity, entry] : traced) {
    const auto [pid, number] = identity;
    const auto pid_namespace = static_cast<uint32_t>(number >> 32);
    if (!entry.first || number == 0 || pid_namespace == system->second.system->pid_namespace)
      continue;
    programs_[{entry.first, 0, {}}] = evidence_.programs.size();
    evidence_.programs.push_back({pid_namespace, static_cast<uint32_t>(pid), start_in(number),
                                  start_in(number) + kLongestFork});
  }
  is_needed_ = !programs_.empty() ||
               std::ranges::any_of(
                   builder.table<Metadata>().column<&Metadata::name>(),
                   [&](StringId name) { return builder[name] == format::kForksIntoNamespaceKey; });
}

void NamespaceScan::scan(ChunkCursor& chunks, const SourceNames& source, const ClockFit& fit) {
  if (source.system && kernels_.empty()) std::ranges::sort(moments_, {}, &Moment::from);
  if (source.system) kernels_.try_emplace(&source);
  for (format::ChunkHeader header{}; chunks.next_chunk(header);) {
    if (source.system) {
      scan_system(chunks, header, source);
    } else {
      scan_program(chunks, header, source, fit);
    }
  }
}

void NamespaceScan::scan_program(ChunkCursor& records, const format::ChunkHeader& header,
                                 const SourceNames& source, const ClockFit& fit) {
  const auto founder = programs_.find({source.process, 0, {}});
  size_t program = founder != programs_.end() ? founder->second : kNone;
  std::optional<Ticks> first;
  for (Record record; records.next(record);) {
    if (record.head.type == format::RecordType::kForked && !first)
      program = forked_program(source.process, record);
    if (!first && format::has_time(record.head.type)) first = records.ticks();
  }
  if (program == kNone || !first) return;
  const Timestamp ts = fit.to_trace_time(*first);
  std::optional<Timestamp>& first_event = evidence_.programs[program].first_event;
  first_event = std::min(first_event.value_or(ts), ts);

  const auto [entry, is_new] =
      writers_.try_emplace({&source, header.writer}, evidence_.writers.size(), 0);
  if (is_new) evidence_.writers.push_back({program, header.thread});
  auto& [writer, chunks] = entry->second;
  // Ever fewer, so that a long run takes little memory.
  if (!std::has_single_bit(++chunks)) return;
  add_moment(writer, *first, fit);
  add_moment(writer, records.ticks(), fit);
}

size_t NamespaceScan::forked_program(ProcessId founder, Record& record) {
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp forked = record.time();
  const auto parent = programs_.find({founder, 0, {}});
  const bool has_moved = record.head.id == format::kInOtherNamespace;
  if (!has_moved && parent == programs_.end()) return kNone;
  const uint32_t pid_namespace = has_moved ? 0 : evidence_.programs[parent->second].pid_namespace;
  const auto [entry, is_new] =
      programs_.try_emplace({founder, pid, forked}, evidence_.programs.size());
  if (is_new) evidence_.programs.push_back({pid_namespace, pid, forked - kLongestFork, forked});
  return entry->second;
}

void NamespaceScan::add_moment(size_t writer, Ticks ticks, const ClockFit& fit) {
  const Duration error = fit.error_at(ticks).value_or(kWidestMomentError) + kMomentSlack;
  const Timestamp ts = fit.to_trace_time(ticks);
  if (error <= kWidestMomentError) moments_.push_back({ts - error, ts + error, writer});
}

void NamespaceScan::scan_system(ChunkCursor& records, const format::ChunkHeader& header,
                                const SourceNames& source) {
  using format::RecordType;
  const auto to_time = [](auto ticks) {
    return std::clamp(Timestamp(static_cast<int64_t>(ticks)), kEarliestRecorded, kLatestRecorded);
  };
  Kernel& kernel = kernels_[&source];
  const bool has_switches = source.system->scope != format::SystemScope::kNoThreads;
  if (has_switches && to_time(header.begin_ticks) != kernel.covered_to) {
    end_coverage(kernel);
    kernel.covered_from = to_time(header.begin_ticks);
  }
  for (Record record; records.next(record);) {
    const RecordType type = record.head.type;
    if (type == RecordType::kThreadInfo) {
      hear_description(kernel, record);
    } else if (type == RecordType::kFork) {
      const auto [tid, creator] = record.payload.read<format::ThreadPair>();
      kernel.newborn = {.tid = tid, .birth = to_time(records.ticks()), .creator = creator};
      kernel.threads.erase(tid);
    } else if (has_switches && (type == RecordType::kSwitch || type == RecordType::kRunning)) {
      hear_switch(kernel, record, to_time(records.ticks()));
    } else if (has_switches && type == RecordType::kOverrun) {
      const Timestamp begin = record.time();
      for (Moment& moment : moments_near(begin, record.time())) moment.is_spoiled = true;
    }
  }
  if (has_switches) kernel.covered_to = to_time(header.end_ticks);
}

void NamespaceScan::hear_description(Kernel& kernel, Record& record) {
  const auto tid = static_cast<uint32_t>(record.word());
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp start = record.time();
  record.text();
  record.text();
  const auto origin =
      record.payload.at_end() ? format::Origin() : record.payload.read<format::Origin>();
  if (origin.pid_namespace == 0) {
    kernel.threads.erase(tid);
    return;
  }
  const size_t process = pid != 0 ? kernel_process(pid, start) : kNone;
  if (process != kNone && origin.pid_namespace != format::kUnknownNamespace) {
    evidence_.processes[process].pid_namespace = origin.pid_namespace;
    if (origin.inner_pid != 0) evidence_.processes[process].inner_pid = origin.inner_pid;
  }
  if (tid == format::kUnknownThread) return;

  const auto known = kernel.threads.find(tid);
  if (known != kernel.threads.end() && evidence_.threads[known->second].process == process) return;
  kernel.threads[tid] = evidence_.threads.size();
  auto& thread = evidence_.threads.emplace_back();
  if (kernel.newborn.tid == tid) thread = std::exchange(kernel.newborn, {});
  thread.tid = tid;
  thread.process = process;
  thread.inner_tid = origin.inner_tid;
}

/// Sources differ a little on a start: it is by /proc, or by the time of the fork.
size_t NamespaceScan::kernel_process(uint32_t pid, Timestamp start) {
  const auto known = kernel_processes_.lower_bound({pid, start - 2 * kStartTick});
  if (known != kernel_processes_.end() && known->first <= std::pair(pid, start + 2 * kStartTick))
    return known->second;
  evidence_.processes.push_back({pid, start});
  return kernel_processes_[{pid, start}] = evidence_.processes.size() - 1;
}

void NamespaceScan::hear_switch(Kernel& kernel, Record& record, Timestamp ts) {
  const auto change = record.payload.read<format::Switch>();
  const auto known = kernel.threads.find(change.next);
  const size_t next = known != kernel.threads.end() ? known->second : kNone;
  Run& run = kernel.cpus.try_emplace(record.head.id, Run{kNone, kernel.covered_from}).first->second;
  const bool is_switch = record.head.type == format::RecordType::kSwitch;
  if (!is_switch && run.thread == next) return;
  end_run(run, ts);
  if (is_switch && format::is_dead(change.state) && run.thread != kNone) {
    const NamespaceEvidence::KernelThread& dead = evidence_.threads[run.thread];
    if (dead.process != kNone && evidence_.processes[dead.process].pid == dead.tid)
      evidence_.processes[dead.process].end = ts;
    kernel.threads.erase(dead.tid);
  }
  // One that is found on a CPU may have been there since the last switch.
  run = {next, is_switch ? ts : run.since};
}

std::span<NamespaceScan::Moment> NamespaceScan::moments_near(Timestamp from, Timestamp to) {
  const auto first =
      std::ranges::lower_bound(moments_, from - 2 * kWidestMomentError, {}, &Moment::from);
  return {first, std::ranges::upper_bound(first, moments_.end(), to, {}, &Moment::from)};
}

void NamespaceScan::end_run(const Run& run, Timestamp end) {
  if (run.thread == kNone) return;
  // More than a machine has CPUs, so only in a damaged file.
  constexpr size_t kMostRunning = 1024;
  for (Moment& moment : moments_near(run.since, end)) {
    moment.is_spoiled |= moment.running.size() == kMostRunning;
    if (moment.to >= run.since && !moment.is_spoiled) moment.running.push_back(run.thread);
  }
}

void NamespaceScan::end_coverage(Kernel& kernel) {
  if (kernel.covered_to == kMinTimestamp) return;
  for (const auto& [cpu, run] : kernel.cpus) end_run(run, kernel.covered_to);
  kernel.cpus.clear();
  for (Moment& moment : moments_near(kernel.covered_from, kernel.covered_to))
    moment.is_covered |= moment.from >= kernel.covered_from && moment.to <= kernel.covered_to;
}

OuterIds NamespaceScan::finish() {
  for (auto& [source, kernel] : kernels_) end_coverage(kernel);
  std::vector<bool> has_moment(evidence_.writers.size());
  for (Moment& moment : moments_) {
    if (!moment.is_covered || moment.is_spoiled) continue;
    std::vector<size_t>& running = moment.running;
    std::ranges::sort(running);
    running.erase(std::ranges::unique(running).begin(), running.end());
    std::vector<size_t>& candidates = evidence_.writers[moment.writer].candidates;
    if (!has_moment[moment.writer]) candidates = running;
    has_moment[moment.writer] = true;
    std::erase_if(candidates,
                  [&](size_t one) { return !std::ranges::binary_search(running, one); });
  }
  deduce_ids(evidence_);

  const auto identity_of = [&](size_t process) {
    return OuterIds::Process(evidence_.processes[process].pid, evidence_.processes[process].start);
  };
  OuterIds ids;
  for (const auto& [key, index] : programs_) {
    if (const size_t process = evidence_.programs[index].process; process != kNone)
      ids.processes[key] = identity_of(process);
  }
  for (const NamespaceEvidence::KernelThread& thread : evidence_.threads) {
    if (thread.inner_tid != 0 && thread.process != kNone)
      ids.threads[{identity_of(thread.process), thread.inner_tid, thread.birth}] = thread.tid;
  }
  return ids;
}

}  // namespace weft
