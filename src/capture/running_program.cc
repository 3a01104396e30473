#include "capture/running_program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/adapters.h"
#include "capture/system/proc.h"
#include "format/buffer.h"

namespace weft {
namespace {

/// The kernel's `pidfd_info`, as Linux 6.15 has it. Older headers lack it.
struct PidfdInfo {
  static constexpr uint64_t kHasExitStatus = 1 << 3;

  uint64_t mask;
  uint64_t cgroup;
  uint32_t ids[11];
  int32_t exit_status;
};

/// Only a zombie has it, in the last field.
std::optional<int> exit_status_in_proc(pid_t pid) {
  const std::string stat(trim(read_proc_file(pid, "stat")));
  return parse_as<int>(std::string_view(stat).substr(stat.rfind(' ') + 1));
}

}  // namespace

RunningProgram::RunningProgram(pid_t pid)
    : pid_(pid), handle_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), "the process") {
  if (const auto stat = read_process_stat(static_cast<uint32_t>(pid))) {
    name_ = stat->name;
    start_ = stat->start;
  }
  refuse_unless_recordable();
}

void RunningProgram::refuse_unless_recordable() const {
  const auto process = process_of(static_cast<uint32_t>(pid_));
  // /proc may hide the processes of others.
  if (!process && process_is_running(pid_))
    throw Error(fmt::format("process {} is another user's; record it as that user or root", pid_));
  if (!process)
    throw Error(fmt::format("there is no process {}; pgrep NAME gives a program's pid", pid_));
  if (std::cmp_equal(*process, getpid()))
    throw Error(fmt::format("process {} is this recorder; give -p the program's pid", pid_));
  if (std::cmp_not_equal(*process, pid_))
    throw Error(fmt::format("{0} is a thread of process {1}; use -p {1}", pid_, *process));
  if (has_ended()) {
    throw Error(
        fmt::format("process {} ({}) has ended, and is a zombie; start it again", pid_, name_));
  }
  // This takes the same right as perf does.
  const File maps(open(fmt::format("/proc/{}/maps", pid_).c_str(), O_RDONLY | O_CLOEXEC), "maps");
  if (maps.descriptor() < 0 && geteuid() != 0) {
    const bool is_ours = number_after(read_proc_file(pid_, "status"), "Uid") == geteuid();
    throw Error(fmt::format("process {} ({}) {}", pid_, name_,
                            is_ours ? "has privileges, or forbids inspection; record it as root"
                                    : "is another user's; record it as that user or root"));
  }
}

bool RunningProgram::has_ended() const {
  const auto stat = read_process_stat(static_cast<uint32_t>(pid_));
  if (!stat || stat->start != start_) return true;
  // The other threads may outlive the first.
  return stat->is_exiting && number_after(read_proc_file(pid_, "status"), "Threads") <= 1;
}

int RunningProgram::fatal_signal() const {
  std::optional<int> status = exit_status_in_proc(pid_);
  if (const auto stat = read_process_stat(static_cast<uint32_t>(pid_));
      !stat || stat->start != start_) {
    PidfdInfo info{.mask = PidfdInfo::kHasExitStatus};
    const bool is_told = ioctl(handle_.descriptor(), _IOWR(0xff, 11, PidfdInfo), &info) == 0 &&
                         (info.mask & PidfdInfo::kHasExitStatus) != 0;
    status = is_told ? info.exit_status : 0;
  }
  return status && WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
}

std::vector<std::string> describe_unreachable_events(const std::vector<pid_t>& pids,
                                                     bool wants_adapters) {
  // By what is missing: the first process that it is missing of.
  std::map<std::string, std::string> lines;
  for (const pid_t pid : pids) {
    const std::string maps = read_proc_file(pid, "maps");
    const auto has = [&](const std::string& name) { return maps.find(name) != std::string::npos; };
    const std::string name(trim(read_proc_file(pid, "comm")));
    const bool has_adapters = has("/libweft-");
    if (has("/libweft.so") && !(has(format::kUserPrefix) && has(format::kBufferSuffix))) {
      lines.try_emplace(
          "", fmt::format("{} has libweft, whose events need WEFT_SYSTEM=1 as it starts", name));
    }
    for (const Adapter& adapter : adapters()) {
      if (!wants_adapters || has_adapters || !has("/" + adapter.library)) continue;
      lines.try_emplace(adapter.title,
                        fmt::format("{} uses {}, whose events need an adapter as it starts; to get "
                                    "them, launch it with weft record -- COMMAND",
                                    name, adapter.title));
    }
  }
  std::vector<std::string> described;
  described.reserve(lines.size());
  for (auto& [kind, line] : lines) described.push_back(std::move(line));
  return described;
}

}  // namespace weft
