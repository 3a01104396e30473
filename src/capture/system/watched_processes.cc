#include "capture/system/watched_processes.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "capture/system/proc.h"

namespace weft {

WatchedProcesses::WatchedProcesses(const SystemContext& context)
    : launcher_(context.launches_command ? static_cast<uint32_t>(getpid()) : UINT32_MAX) {}

bool WatchedProcesses::add(uint32_t pid) {
  if (entry_of(pid).is_watched) return false;
  // What we know of it may be of an earlier process with that pid.
  processes_.erase(pid);
  entry_of(pid).is_watched = true;
  return true;
}

std::vector<uint32_t> WatchedProcesses::list(Timestamp time) {
  // Several samplers ask at each poll, and one look at /proc serves them all.
  constexpr Duration kOnePoll = 5 * kMillisecond;
  if (time >= next_look_) {
    read_new_processes();
    next_look_ = time + kOnePoll;
  }
  find_descendants();
  std::vector<uint32_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.is_watched) pids.push_back(pid);
  }
  return pids;
}

std::vector<uint32_t> WatchedProcesses::list_now() {
  next_look_ = kMinTimestamp;
  return list(now());
}

std::optional<std::pair<uint32_t, Timestamp>> WatchedProcesses::watched_parent_of(
    uint32_t pid) const {
  const Process& child = processes_.at(pid);
  const auto parent = processes_.find(child.parent);
  // One that is younger than the child has only got the pid of its parent.
  if (parent == processes_.end() || !parent->second.is_watched ||
      parent->second.start > child.start) {
    return std::nullopt;
  }
  return std::pair(child.parent, parent->second.start);
}

WatchedProcesses::Process& WatchedProcesses::entry_of(uint32_t pid) {
  const auto [entry, is_new] = processes_.try_emplace(pid);
  if (const auto stat = is_new ? read_process_stat(pid) : std::nullopt)
    entry->second = {stat->parent, stat->start};
  return entry->second;
}

/// Those that are watched are read again, in case their pids have gone to others. The rest are not,
/// since a machine may have thousands.
void WatchedProcesses::read_new_processes() {
  const std::vector<uint32_t> pids = numbered_entries("/proc");
  std::erase_if(processes_, [&](const auto& entry) {
    const auto& [pid, process] = entry;
    return !std::ranges::binary_search(pids, pid) ||
           (process.is_watched &&
            read_process_stat(pid).value_or(ProcessStat()).start != process.start);
  });
  for (const uint32_t pid : pids) entry_of(pid);
}

void WatchedProcesses::find_descendants() {
  // The recorder may be a descendant of the process that it attaches to.
  const auto recorder = static_cast<uint32_t>(getpid());
  for (bool found = true; std::exchange(found, false);) {
    for (auto& [pid, process] : processes_) {
      if (process.is_watched || pid == recorder) continue;
      process.is_watched = process.parent == launcher_ || watched_parent_of(pid);
      found |= process.is_watched;
    }
  }
}

}  // namespace weft
