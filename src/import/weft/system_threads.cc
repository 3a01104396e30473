#include "import/weft/system_threads.h"

#include <fmt/core.h>

#include "format/origins.h"
#include "format/system.h"
#include "trace/machine_facts.h"
#include "trace/query/subjects.h"

namespace weft {
namespace {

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
    if (number >> 32 == pid_namespace) {
      tracker_.announce(process, start_in(number));
    } else if (const auto outer = outer_ids_.processes.find({process, 0, {}});
               outer != outer_ids_.processes.end()) {
      const auto [pid, start] = joined_[process] = outer->second;
      builder_.at<&Process::pid>(process) = int64_t{pid};
      tracker_.announce(process, start);
    } else {
      unjoined_.insert(process);
    }
  }
}

void SystemThreads::report_unjoined() {
  if (unjoined_.empty()) return;
  builder_.count("process_not_joined", static_cast<int64_t>(unjoined_.size()));
  builder_.warn(fmt::format(
      "{} ran in another pid namespace, and the trace does not tell which of the kernel's "
      "processes "
      "it was, so each has its own rows; record it as root, or give its container --pid=host",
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
  if (last_name == name) return id;
  former_names_.emplace(id, std::exchange(last_name, name));
  if (!named_by_kernel_.contains(id)) rename(id, name);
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
  const ProcessId id = process(source, pid, start, name);
  // The note may have been written long after its name was read.
  if (!former_names_.contains({id, name})) sampled_process(source, pid, start, name);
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
    const Duration lag = start - start_in(entry->first.second);
    if (lag >= 0 && lag <= kLongestFork) return entry->second.first;
  }
  return {};
}

ProcessId SystemThreads::find_forked(ProcessId founder, uint32_t pid, Timestamp ts,
                                     bool in_other_namespace) {
  if (const auto outer = outer_ids_.processes.find({founder, pid, ts});
      outer != outer_ids_.processes.end()) {
    const ProcessId child = process(&forked_, outer->second.first, outer->second.second, {});
    joined_[child] = outer->second;
    return child;
  }
  if (const ProcessId program = in_other_namespace ? ProcessId() : program_started_at(pid, ts))
    return program;
  if (!in_other_namespace && !unjoined_.contains(founder) && !joined_.contains(founder))
    return process(&forked_, pid, ts, {});
  if (knows_namespace_) builder_.count("process_not_joined");
  return *unjoined_.insert(builder_.add(Process{int64_t{pid}})).first;
}

ProcessId SystemThreads::forked_process(ProcessId founder, uint32_t pid, Timestamp ts,
                                        bool in_other_namespace) {
  ProcessId& child = forked_[{founder, pid, ts}];
  if (child) return child;
  child = find_forked(founder, pid, ts, in_other_namespace);
  // One that went on to exec another program with libweft has that one's name.
  if (tracker_.has_own_name(child) || (builder_[child].cmdline && !commands_.contains(child)))
    return child;
  builder_.at<&Process::name>(child) = builder_[founder].name;
  builder_.at<&Process::cmdline>(child) = builder_[founder].cmdline;
  return child;
}

ThreadId SystemThreads::joined_thread(ProcessId process, const OuterIds::Process& outer,
                                      uint32_t tid, Timestamp ts, bool may_have_ended) {
  const uint32_t outer_tid = outer_ids_.tid_of(outer, tid, ts);
  if (const ThreadId seen = outer_tid != 0 ? tracker_.claim(process, outer_tid, ts) : ThreadId())
    return seen;
  const size_t threads = builder_.table<Thread>().size();
  const ThreadId stranger = strangers_.program_thread(process, tid, ts, may_have_ended);
  if (builder_.table<Thread>().size() != threads) builder_.count("process_not_joined");
  return stranger;
}

ThreadId SystemThreads::program_thread(ProcessId process, uint32_t tid, Timestamp ts,
                                       bool may_have_ended) {
  if (const auto outer = joined_.find(process); outer != joined_.end())
    return joined_thread(process, outer->second, tid, ts, may_have_ended);
  const ThreadId seen = unjoined_.contains(process) ? ThreadId() : tracker_.claim(process, tid, ts);
  return seen ? seen : tracker_.program_thread(process, tid, ts, may_have_ended);
}

}  // namespace weft
