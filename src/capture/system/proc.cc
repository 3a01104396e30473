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

namespace weft {

bool in_first_pid_namespace() {
  constexpr uint64_t kFirst = 0xeffffffc;  // the kernel's PROC_PID_INIT_INO
  const uint64_t own = own_pid_namespace();
  return own == kFirst || own == 0;
}

std::optional<ProcessStat> read_process_stat(uint32_t pid) {
  const std::string text = read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The name may itself hold spaces and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos || open > close) return std::nullopt;

  constexpr int kFieldsFromParentToStart = 17;
  ProcessStat stat{.name = text.substr(open + 1, close - open - 1)};
  std::istringstream fields(text.substr(close + 1));
  std::string skipped;
  fields >> skipped >> stat.parent;
  for (int field = 0; field < kFieldsFromParentToStart; ++field) fields >> skipped;
  if (!(fields >> stat.start)) return std::nullopt;
  stat.start *= kSecond / sysconf(_SC_CLK_TCK);
  return stat;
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
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
    if (error == std::errc() && end == name.end()) numbers.push_back(number);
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
    if ((at != 0 && text[at - 1] != '\n') || !rest.starts_with(':')) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(": \t"), rest.size()));
    int64_t number = 0;
    if (std::from_chars(rest.begin(), rest.end(), number).ec == std::errc()) return number;
  }
  return std::nullopt;
}

}  // namespace weft
