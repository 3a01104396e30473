#include "import/weft/system_threads.h"

#include <fmt/core.h>

#include "format/origins.h"
#include "format/system.h"
#include "trace/machine_facts.h"
#include "trace/query/subjects.h"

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
  if (std::exchange(last_name, name) != name && !named_by_kernel_.contains(id)) rename(id, name);
  return id;
}

/// A command line holds only for the program that it was read of, and not after an exec.
void SystemThreads::rename(ProcessId process, StringId name) {
  tracker_.rename(process, name);
  const auto known = commands_.find(process);
  if (known == commands_.end() || tracker_.has_own_name(process)) return;
  const auto [name_then, command] = known->second;
  builder_.at<&Process::cmdline>(process) = name_then == name ? command : StringId();
}

void SystemThreads::mark(ProcessId process, uint32_t origin_flags) {
  const auto add = [&](std::string_view key) {
    builder_.add(Metadata{builder_.text(key), builder_.text("yes"), process});
  };
  const bool is_attached = (origin_flags & format::Origin::kAttached) != 0;
  if (is_attached && attached_.insert(process).second) add(machine_facts::kAttachedKey);
  if ((origin_flags & format::Origin::kSubject) == 0 || !subjects_.insert(process).second) return;
  const ProcessId parent = builder_[process].parent_upid;
  if (!is_attached && !subjects_.contains(parent) && !recorders_.contains(parent)) add(kSubjectKey);
}

void SystemThreads::describe_process(const void* source, uint32_t pid, Timestamp start,
                                     StringId name, uint32_t flags, Record& rest) {
  const auto parent_pid = static_cast<uint32_t>(rest.word());
  const Timestamp parent_start = rest.time();
  const std::string_view command = rest.text();
  const ProcessId id = sampled_process(source, pid, start, name);
  if (parent_pid != 0 && parent_pid != pid && !builder_[id].parent_upid) {
    const ProcessId parent = process(source, parent_pid, parent_start, {});
    builder_.at<&Process::parent_upid>(id) = parent;
  }
  if (!command.empty()) commands_[id] = {name, builder_.text(command)};
  rename(id, builder_[id].name ? builder_[id].name : name);
  mark(id, flags);
}

void SystemThreads::describe(const void* source, Record& record, uint32_t recorder_pid) {
  const auto tid = static_cast<uint32_t>(record.word());
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp start = record.time();
  const std::string_view name = record.text();
  const StringId process_name = builder_.text(record.text());
  const auto origin =
      record.payload.at_end() ? format::Origin() : record.payload.read<format::Origin>();
  if (tid == format::kUnknownThread && pid != 0)
    return describe_process(source, pid, start, process_name, origin.flags, record);
  ThreadId id = thread(tid);
  if (!id) return;

  if (pid != 0) {
    const ProcessId owner = process(source, pid, start, process_name);
    // Its predecessor died unseen.
    if (const ProcessId before = builder_[id].upid; before && before != owner) {
      id = tracker_.replace(tid);
    }
    builder_.at<&Thread::upid>(id) = owner;
    if (tid == pid) {
      named_by_kernel_.insert(owner);
      rename(owner, process_name);
    }
    if (pid == recorder_pid && recorders_.insert(owner).second) {
      builder_.add(
          Metadata{builder_.text(machine_facts::kTracerKey), builder_.text("recorder"), owner});
    }
    if (const ThreadId parent = builder_[id].parent_utid; parent && tid == pid) {
      builder_.at<&Process::parent_upid>(owner) = builder_[parent].upid;
    }
    mark(owner, origin.flags);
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
