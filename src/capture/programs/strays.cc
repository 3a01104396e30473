#include "capture/programs/strays.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/processes.h"
#include "capture/adapters.h"
#include "capture/ledger.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

void add_children(pid_t pid, std::vector<pid_t>& processes) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone);
       thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
    std::istringstream children(read_small_file(thread->path() / "children").value_or(""));
    for (pid_t child = 0; children >> child;) processes.push_back(child);
  }
}

/// A process that is only starting looks like one: it has its parent's libraries until it execs,
/// and libweft before its buffer.
constexpr Duration kLongestStart = 200 * kMillisecond;

}  // namespace

std::optional<Lobby::Failure::Cause> StraySearch::examine(pid_t pid) const {
  // Reading the maps holds up the process, so those that have what they need are passed over.
  const std::string variables = read_proc_file(pid, "environ");
  const bool lacks_adapters = expects_adapters_ && variables.find("/libweft-") == std::string::npos;
  std::error_code gone;
  if (!lacks_adapters && variables.find(format::kCaptureVariable) != std::string::npos &&
      std::filesystem::exists(fmt::format("/proc/{}/root{}", pid, runtime_folder()), gone)) {
    return std::nullopt;
  }
  const std::string maps = read_proc_file(pid, "maps");
  const auto has = [&](const std::string& name) { return maps.find(name) != std::string::npos; };
  if (has("/libweft.so") && !has(format::kBufferSuffix) && !has(format::kPrivateSuffix))
    return Lobby::Failure::kUnreachable;
  const auto is_needed = [&](const Adapter& adapter) { return has("/" + adapter.library); };
  if (lacks_adapters && !has("/libweft-") && std::ranges::any_of(adapters(), is_needed))
    return Lobby::Failure::kNoAdapters;
  return std::nullopt;
}

std::vector<Lobby::Failure> StraySearch::look(Timestamp time) {
  if (time < next_look_) return {};
  next_look_ = time + std::min((time - start_) / 2, 2 * kSecond);
  std::vector<pid_t> descendants;
  add_children(getpid(), descendants);
  for (size_t next = 0; next < descendants.size(); ++next)
    add_children(descendants[next], descendants);

  std::vector<Lobby::Failure> strays;
  std::map<pid_t, Timestamp> suspects;
  for (const pid_t pid : descendants) {
    const auto known = suspects_.find(pid);
    Timestamp since = known != suspects_.end() ? known->second : time;
    if (since != kReported) {
      const auto cause = examine(pid);
      if (!cause) continue;
      if (time - since >= kLongestStart) {
        strays.push_back({static_cast<uint64_t>(pid), ENOENT, *cause,
                          read_process_stat(pid).value_or(ProcessStat()).name});
        since = kReported;
      } else {
        next_look_ = std::min(next_look_, since + kLongestStart);
      }
    }
    suspects[pid] = since;
  }
  suspects_ = std::move(suspects);
  return strays;
}

}  // namespace weft
