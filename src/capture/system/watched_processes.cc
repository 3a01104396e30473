#include "capture/system/watched_processes.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "capture/system/proc.h"

namespace weft {

WatchedProcesses::WatchedProcesses(const SystemContext& context)
    : launcher_(context.launches_command ? static_cast<uint32_t>(getpid()) : UINT32_MAX) {}

bool WatchedProcesses::add(uint32_t pid) {
  return !std::exchange(processes_[pid].is_watched, true);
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

/// The others are not read again, since a machine may have thousands.
void WatchedProcesses::read_new_processes() {
  const std::vector<uint32_t> pids = numbered_entries("/proc");
  std::erase_if(processes_,
                [&](const auto& entry) { return !std::ranges::binary_search(pids, entry.first); });
  for (const uint32_t pid : pids) {
    const auto [entry, is_new] = processes_.try_emplace(pid);
    if (is_new) entry->second.parent = read_process_stat(pid).value_or(ProcessStat()).parent;
  }
}

void WatchedProcesses::find_descendants() {
  for (bool found = true; std::exchange(found, false);) {
    for (auto& [pid, process] : processes_) {
      if (process.is_watched) continue;
      const auto parent = processes_.find(process.parent);
      process.is_watched =
          process.parent == launcher_ || (parent != processes_.end() && parent->second.is_watched);
      found |= process.is_watched;
    }
  }
}

}  // namespace weft
