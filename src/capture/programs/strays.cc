#include "capture/programs/strays.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/processes.h"

namespace weft {
namespace {

std::string read_proc(pid_t pid, std::string_view name) {
  return read_small_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

void add_children(pid_t pid, std::vector<pid_t>& processes) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone);
       thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
    std::istringstream children(read_small_file(thread->path() / "children").value_or(""));
    for (pid_t child = 0; children >> child;) processes.push_back(child);
  }
}

bool is_stray(pid_t pid) {
  // Reading the maps holds up the process, so the environment comes first.
  if (read_proc(pid, "environ").find("/libweft-") != std::string::npos) return false;
  const std::string maps = read_proc(pid, "maps");
  const auto has = [&](const char* library) { return maps.find(library) != std::string::npos; };
  return !has("/libweft-") && (has("/libOpenCL.so") || has("/libonnxruntime.so"));
}

}  // namespace

std::vector<Lobby::Failure> StraySearch::look(Timestamp time) {
  if (time < next_look_) return {};
  next_look_ = time + std::min((time - start_) / 2, 2 * kSecond);
  std::vector<pid_t> descendants;
  add_children(getpid(), descendants);
  for (size_t next = 0; next < descendants.size(); ++next) add_children(descendants[next], descendants);

  std::vector<Lobby::Failure> strays;
  std::set<pid_t> present;
  for (const pid_t pid : descendants) {
    if (!known_.contains(pid)) {
      if (!is_stray(pid)) continue;
      strays.push_back({.pid = static_cast<uint64_t>(pid),
                        .cause = Lobby::Failure::kNoAdapters,
                        .name = read_process_stat(pid).value_or(ProcessStat()).name});
    }
    present.insert(pid);
  }
  known_ = std::move(present);
  return strays;
}

}  // namespace weft
