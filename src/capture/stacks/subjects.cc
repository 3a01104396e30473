#include "capture/stacks/subjects.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "capture/system/proc.h"

namespace weft::stacks {
namespace {

struct PerfMapping {
  uint32_t pid;
  uint32_t tid;
  uint64_t address;
  uint64_t size;
  uint64_t file_offset;
  uint32_t device_major;
  uint32_t device_minor;
  uint64_t inode;
  uint64_t inode_generation;
  uint32_t protection;
  uint32_t flags;
};

symbols::Mapping read_mapping(PerfRecord& record) {
  const auto mapping = record.body.read<PerfMapping>();
  return {.begin = mapping.address,
          .end = mapping.address + mapping.size,
          .file_offset = mapping.file_offset,
          .path = std::string(record.body.text(sizeof(uint64_t))),
          .device = makedev(mapping.device_major, mapping.device_minor),
          .inode = mapping.inode,
          .age = now() - record.time};
}

bool is_anonymous(const PerfRecord& record) {
  return ByteCursor(record.body).read<PerfMapping>().inode == 0;
}

}  // namespace

void Subjects::Process::map(symbols::Mapping mapping) {
  files.erase(files.lower_bound(mapping.begin), files.lower_bound(mapping.end));
  if (mapping.inode != 0) files[mapping.begin] = {mapping.path, mapping.file_offset};
  space.map(std::move(mapping));
}

Subjects::Subjects(Access access, bool launches_command, uint64_t ring_bytes, Listener& listener)
    : listener_(listener), follower_({mapping_event()}, ring_bytes) {
  if (access.all_cpus) {
    cpu_events_.reserve(follower_.rings().size());
    for (const PerfRing& ring : follower_.rings())
      cpu_events_.push_back(ring.follow(-1, mapping_event()));
  } else if (launches_command) {
    follower_.follow_command();
  }
}

void Subjects::add_command(uint32_t pid) {
  // Until its exec is read, it is a copy of the recorder.
  processes_.insert_or_assign(pid,
                              Process{{binaries_, static_cast<pid_t>(pid)}, {}, kMaxTimestamp});
}

void Subjects::add_running(uint32_t pid, const PerfFollower::Listener& following) {
  // The events come first, so that no change falls between them and the survey.
  if (cpu_events_.empty()) follower_.follow_process(pid, following);
  following.drain();
  survey({pid});
}

/// If no file has come to a new place, the stacks since the last known change can still be named.
/// So a JIT, whose changes may be too many to hear, keeps its samples.
void Subjects::reread_mappings(uint32_t pid, Process& process) {
  const Timestamp time = now();
  const auto before = std::exchange(process.files, {});
  process.space.clear();
  for (symbols::Mapping& mapping : symbols::read_mappings(static_cast<pid_t>(pid)))
    process.map(std::move(mapping));
  if (process.files.empty() || !std::ranges::includes(before, process.files)) process.since = time;
}

/// Reads the threads of these processes from /proc, and the descendants that are not known yet.
void Subjects::survey(std::vector<uint32_t> pids) {
  while (!pids.empty()) {
    const uint32_t pid = pids.back();
    pids.pop_back();
    if (pid == static_cast<uint32_t>(getpid())) continue;
    const Timestamp time = now();
    const std::vector<uint32_t> threads = threads_of(pid);
    const auto [entry, is_new] =
        processes_.try_emplace(pid, Process{{binaries_, static_cast<pid_t>(pid)}, {}, time});
    Process& process = entry->second;
    if (is_new) reread_mappings(pid, process);

    const auto known = std::exchange(process.threads, {threads.begin(), threads.end()});
    for (const uint32_t tid : known) {
      if (!process.threads.contains(tid)) listener_.thread_ended(tid, time);
    }
    for (const uint32_t tid : threads) {
      if (!known.contains(tid)) listener_.thread_began(pid, tid, 0, time);
    }
    if (threads.empty()) processes_.erase(entry);
    std::ranges::copy_if(children_of_process(pid), std::back_inserter(pids),
                         [&](uint32_t child) { return !processes_.contains(child); });
  }
}

void Subjects::read_until(Timestamp time) {
  // The kernel tells of a loss only with the next record that it has room for.
  are_spaces_stale_ = has_lost_changes_ = follower_.is_filling(0.97);
  follower_.read_until(time, [this](size_t /*ring*/, PerfRecord& record) { take(record); });
  if (!has_lost_changes_) return listener_.catch_up(time);

  std::vector<uint32_t> pids;
  pids.reserve(processes_.size());
  for (auto& [pid, process] : processes_) {
    reread_mappings(pid, process);
    pids.push_back(pid);
  }
  are_spaces_stale_ = false;
  listener_.catch_up(time);
  survey(std::move(pids));
  has_lost_changes_ = false;
}

void Subjects::take(PerfRecord& record) {
  const uint32_t type = record.header.type;
  if (type == PERF_RECORD_LOST) are_spaces_stale_ = has_lost_changes_ = true;
  const auto task = ByteCursor(record.body).read<PerfTask>();
  const auto known = processes_.find(type == PERF_RECORD_FORK ? task.parent_pid : record.pid);
  if (known == processes_.end()) return;
  // It will be read anew, and the stacks can wait for that.
  if (type == PERF_RECORD_MMAP2 && are_spaces_stale_ && is_anonymous(record)) return;
  listener_.catch_up(record.time);
  switch (type) {
    case PERF_RECORD_MMAP2: known->second.map(read_mapping(record)); break;
    case PERF_RECORD_COMM: take_name(known->first, known->second, record); break;
    case PERF_RECORD_FORK: take_fork(task, record.time); break;
    case PERF_RECORD_EXIT: remove_thread(task.pid, task.tid, record.time); break;
    default: break;
  }
}

void Subjects::take_fork(const PerfTask& task, Timestamp time) {
  Process& parent = processes_.at(task.parent_pid);
  if (task.pid == task.parent_pid) {
    parent.threads.insert(task.tid);
  } else {
    processes_.insert_or_assign(
        task.pid,
        Process{parent.space.fork(static_cast<pid_t>(task.pid)), {task.tid}, time, parent.files});
  }
  listener_.thread_began(task.pid, task.tid, task.parent_tid, time);
}

void Subjects::take_name(uint32_t pid, Process& process, PerfRecord& record) {
  record.body.read<uint32_t>();
  const auto tid = record.body.read<uint32_t>();
  if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    // Whichever thread called it is now the only one, and has the process's id.
    const std::set<uint32_t> before = std::exchange(process.threads, {pid});
    for (const uint32_t other : before) {
      if (other != pid) listener_.thread_ended(other, record.time);
    }
    process.space.clear();
    process.files.clear();
    process.since = record.time;
    if (!before.contains(pid)) listener_.thread_began(pid, pid, 0, record.time);
  }
  listener_.thread_renamed(tid, record.body.text(sizeof(uint64_t)));
}

void Subjects::remove_thread(uint32_t pid, uint32_t tid, Timestamp time) {
  const auto known = processes_.find(pid);
  if (known == processes_.end()) return;
  known->second.threads.erase(tid);
  if (known->second.threads.empty()) processes_.erase(known);
  listener_.thread_ended(tid, time);
}

bool Subjects::has_thread(uint32_t pid, uint32_t tid) const {
  const auto known = processes_.find(pid);
  return known != processes_.end() && known->second.threads.contains(tid);
}

symbols::AddressSpace* Subjects::space_of(uint32_t pid, Timestamp time) {
  const auto known = processes_.find(pid);
  const bool is_known = known != processes_.end() && time >= known->second.since;
  return is_known && !are_spaces_stale_ ? &known->second.space : nullptr;
}

}  // namespace weft::stacks
