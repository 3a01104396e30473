#include "capture/system/proc.h"

#include <dirent.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <sstream>

#include "base/file.h"
#include "base/number.h"
#include "base/processes.h"

namespace weft {

bool in_first_pid_namespace() { return is_first_pid_namespace(own_pid_namespace()); }

bool is_first_pid_namespace(uint64_t inode) {
  constexpr uint64_t kFirst = 0xeffffffc;  // the kernel's PROC_PID_INIT_INO
  return inode == kFirst || inode == 0;
}

std::string read_proc_file(pid_t pid, std::string_view name) {
  return read_small_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::optional<uint32_t> process_of(uint32_t tid) {
  const auto status = read_small_file(fmt::format("/proc/{}/status", tid));
  const auto pid = number_after(status.value_or(""), "Tgid");
  return pid ? std::optional(static_cast<uint32_t>(*pid)) : std::nullopt;
}

std::vector<uint32_t> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<uint32_t> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries) return numbers;
  while (const dirent* entry = readdir(entries.get())) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_as<uint32_t>(name.substr(prefix.size())))
      numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<uint32_t> threads_of(uint32_t pid) {
  return numbered_entries(fmt::format("/proc/{}/task", pid));
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::optional<int64_t> number_after(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    std::string_view rest = text.substr(at + key.size());
    if ((at != 0 && text[at - 1] != '\n') || rest.find_first_of(": ") != 0) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(": \t"), rest.size()));
    int64_t number = 0;
    if (std::from_chars(rest.begin(), rest.end(), number).ec == std::errc()) return number;
  }
  return std::nullopt;
}

std::map<uint32_t, CpuTicks> parse_cpu_ticks(const std::string& text) {
  std::map<uint32_t, CpuTicks> cpus;
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);  // the sum over all CPUs
  while (std::getline(lines, line) && line.starts_with("cpu")) {
    std::istringstream fields(line.substr(3));
    uint32_t cpu = 0;
    uint64_t user = 0, nice = 0, system = 0, idle = 0, io = 0, hard = 0, soft = 0, steal = 0;
    if (fields >> cpu >> user >> nice >> system >> idle >> io >> hard >> soft >> steal) {
      cpus[cpu] = {static_cast<int64_t>(user + nice + system + hard + soft),
                   static_cast<int64_t>(idle + io), static_cast<int64_t>(steal)};
    }
  }
  return cpus;
}

}  // namespace weft
