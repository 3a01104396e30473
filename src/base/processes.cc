#include "base/processes.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>
#include <utility>

#include "base/file.h"
#include "base/number.h"

namespace weft {

/// Enough to write out a trace of some hundred megabytes.
constexpr Duration kEndPatience = 20 * kSecond;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<ProcessStat> read_process_stat(uint32_t pid) {
  return ProcessStat::parse(read_small_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
}

std::optional<ProcessStat> ProcessStat::parse(const std::string& text) {
  // The name may itself hold spaces and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos || open > close) return std::nullopt;

  std::istringstream fields(text.substr(close + 1));
  const auto after = [&](int count) -> std::istream& {
    for (std::string skipped; count > 0; --count) fields >> skipped;
    return fields;
  };
  constexpr uint64_t kExiting = 4;
  ProcessStat stat{.name = text.substr(open + 1, close - open - 1)};
  uint64_t flags = 0;
  uint64_t start_ticks = 0;
  after(1) >> stat.parent;
  after(4) >> flags;
  if (!(after(12) >> start_ticks)) return std::nullopt;
  stat.is_exiting = (flags & kExiting) != 0;
  stat.start = Timestamp(
      static_cast<int64_t>(start_ticks * static_cast<uint64_t>(kSecond / sysconf(_SC_CLK_TCK))));
  return stat;
}

uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

bool process_is_running(pid_t pid) {
  if (const auto stat = read_process_stat(pid)) return !stat->is_exiting;
  // /proc may hide the processes of others.
  return pid > 0 && kill(pid, 0) != 0 && errno == EPERM;
}

KnownProcess KnownProcess::of(pid_t pid) {
  return {pid, read_process_stat(pid).value_or(ProcessStat()).start};
}

bool KnownProcess::is_running() const {
  return pid > 1 && process_is_running(pid) && of(pid).start_time == start_time;
}

bool KnownProcess::end() const {
  if (is_running()) kill(pid, SIGTERM);
  for (const Timestamp limit = now() + kEndPatience; is_running() && now() < limit;)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const bool is_stuck = is_running();
  if (is_stuck) kill(pid, SIGKILL);
  // It is our child if we have adopted it.
  if (pid > 1 && of(pid).start_time == start_time) waitpid(pid, nullptr, 0);
  return !is_stuck;
}

void kill_descendants() {
  // A child's pid can go to no other process until we have waited for it.
  for (const Timestamp limit = now() + kEndPatience;
       waitpid(-1, nullptr, WNOHANG) >= 0 && now() < limit;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", unreadable)) {
      const pid_t pid = parse_as<pid_t>(entry.path().filename().string()).value_or(0);
      const auto stat = pid > 1 ? read_process_stat(pid) : std::nullopt;
      if (stat && std::cmp_equal(stat->parent, getpid())) kill(pid, SIGKILL);
    }
  }
}

}  // namespace weft
