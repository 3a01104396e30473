#include "import/weft/system_threads.h"

#include <fmt/core.h>

#include "format/system.h"
#include "trace/machine_facts.h"

namespace weft {
namespace {

/// /proc gives a process's start in these.
constexpr Duration kStartTick = 10 * kMillisecond;

bool is_a_thread(uint32_t tid) {
  return tid != format::kIdleThread && tid < format::kInterruptContext;
}

}  // namespace

void SystemThreads::set_pid_namespace(uint32_t pid_namespace) {
  if (std::exchange(knows_namespace_, true)) return;
  for (const auto& [identity, entry] : traced_) {
    const uint64_t number = identity.second;
    const ProcessId process = entry.first;
    // A program without /proc knows neither its namespace nor its start.
    if (!process || number == 0) continue;
    if (number >> 32 != pid_namespace) {
      unjoined_.insert(process);
      continue;
    }
    tracker_.announce(process, Timestamp(static_cast<uint32_t>(number) * kStartTick));
  }
}

void SystemThreads::report_unjoined() {
  if (unjoined_.empty()) return;
  builder_.count("process_not_joined", static_cast<int64_t>(unjoined_.size()));
  builder_.warn(fmt::format(
      "{} ran in another pid namespace than the recorder, so the kernel's events are on other rows "
      "than its own; give its container --pid=host",
      builder_[builder_[*unjoined_.begin()].name]));
}

ProcessId SystemThreads::process(const void* source, uint32_t pid, Timestamp start, StringId name) {
  ProcessId& match = matches_[{source, pid, start}];
  if (!match) match = tracker_.process_started_at(source, pid, start, name);
  return match;
}

ProcessId SystemThreads::sampled_process(const void* source, uint32_t pid, Timestamp start,
                                         StringId name) {
  const ProcessId id = process(source, pid, start, name);
  StringId& last_name = sampled_names_.try_emplace(id, name).first->second;
  if (std::exchange(last_name, name) != name) tracker_.rename(id, name);
  return id;
}

void SystemThreads::describe(const void* source, Record& record, uint32_t recorder_pid) {
  const auto tid = static_cast<uint32_t>(record.word());
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp start = record.time();
  const std::string_view name = record.text();
  const StringId process_name = builder_.text(record.text());
  ThreadId id = thread(tid);
  if (!id) return;

  if (pid != 0) {
    const ProcessId owner = process(source, pid, start, process_name);
    // Its predecessor died unseen.
    if (const ProcessId before = builder_[id].upid; before && before != owner) {
      id = tracker_.replace(tid);
    }
    builder_.at<&Thread::upid>(id) = owner;
    if (tid == pid) tracker_.rename(owner, process_name);
    if (pid == recorder_pid && recorders_.insert(owner).second) {
      builder_.add(
          Metadata{builder_.text(machine_facts::kTracerKey), builder_.text("recorder"), owner});
    }
    if (const ThreadId parent = builder_[id].parent_utid; parent && tid == pid) {
      builder_.at<&Process::parent_upid>(owner) = builder_[parent].upid;
    }
  }
  if (!name.empty()) builder_.at<&Thread::name>(id) = builder_.text(name);
}

ThreadId SystemThreads::thread(uint32_t tid) {
  return is_a_thread(tid) ? tracker_.thread(tid) : ThreadId();
}

void SystemThreads::add_child(uint32_t tid, ThreadId parent, Timestamp ts) {
  if (is_a_thread(tid)) tracker_.add_child(tid, ts, parent);
}

ProcessId SystemThreads::program_started_at(uint32_t pid, Timestamp start) const {
  for (auto entry = traced_.lower_bound({pid, 0});
       entry != traced_.end() && entry->first.first == pid; ++entry) {
    const Duration lag = start - Timestamp(static_cast<uint32_t>(entry->first.second) * kStartTick);
    if (lag >= 0 && lag <= kLongestFork) return entry->second.first;
  }
  return {};
}

ProcessId SystemThreads::forked_process(ProcessId founder, uint32_t pid, Timestamp ts,
                                        bool in_other_namespace) {
  ProcessId& child = forked_[{founder, pid, ts}];
  if (child) return child;
  if (!in_other_namespace) child = program_started_at(pid, ts);
  if (child) return child;

  if (in_other_namespace || unjoined_.contains(founder)) {
    unjoined_.insert(child = builder_.add(Process{int64_t{pid}}));
  } else {
    child = process(&forked_, pid, ts, {});
  }
  builder_.at<&Process::name>(child) = builder_[founder].name;
  builder_.at<&Process::cmdline>(child) = builder_[founder].cmdline;
  return child;
}

ThreadId SystemThreads::program_thread(ProcessId process, uint32_t tid, Timestamp ts,
                                       bool may_have_ended) {
  const ThreadId seen = unjoined_.contains(process) ? ThreadId() : tracker_.claim(process, tid, ts);
  return seen ? seen : tracker_.program_thread(process, tid, ts, may_have_ended);
}

}  // namespace weft
