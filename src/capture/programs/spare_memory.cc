#include "capture/programs/spare_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/ledger.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

uint64_t free_in_cgroup(const std::string& folder) {
  const auto read = [&](const char* name) { return read_small_file(folder + name).value_or(""); };
  const auto number_in = [&](const char* name) { return parse_as<uint64_t>(trim(read(name))); };
  const bool is_v1 = folder.starts_with("/sys/fs/cgroup/memory/");
  // Version 1 gives a huge number where there is no limit.
  constexpr uint64_t kNoLimit = uint64_t{1} << 60;
  const uint64_t limit = is_v1 ? number_in("memory.limit_in_bytes").value_or(kNoLimit)
                               : std::min(number_in("memory.max").value_or(kNoLimit),
                                          number_in("memory.high").value_or(kNoLimit));
  if (limit >= kNoLimit) return UINT64_MAX;
  const uint64_t used = number_in(is_v1 ? "memory.usage_in_bytes" : "memory.current").value_or(0);
  // The kernel drops cached files that nobody is using, such as our own output.
  const auto cached = static_cast<uint64_t>(
      number_after(read("memory.stat"), is_v1 ? "total_inactive_file" : "inactive_file")
          .value_or(0));
  return limit - std::min(limit, used - std::min(used, cached));
}

}  // namespace

void allot_memory(format::Commons& commons, uint64_t free_bytes, uint64_t taken_bytes,
                  size_t sharers, bool may_raise) {
  using namespace format;
  const auto slots = [](uint64_t bytes) {
    return static_cast<int32_t>(std::min<uint64_t>(bytes / kSlotBytes, INT32_MAX / 4));
  };
  const int32_t quarter = (slots(free_bytes) + slots(taken_bytes)) / 4;
  const int32_t spare = (quarter - slots(taken_bytes)) / static_cast<int32_t>(sharers);
  // Not a store, which would forget what a program takes at this moment.
  const int64_t change = int64_t{spare} - load<kRelaxed>(commons.spare_slots);
  if (may_raise || change < 0) fetch_add(commons.spare_slots, static_cast<int32_t>(change));
  store<kRelaxed>(commons.overdraft_slots, quarter / 2);
}

std::set<std::string> memory_cgroups_of(pid_t pid) {
  // Each line is NUMBER:CONTROLLERS:PATH. Version 2 has no controllers there, and comes last.
  std::istringstream lines(read_small_file(fmt::format("/proc/{}/cgroup", pid)).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    const bool is_v1 = line.find(":memory:/") != std::string::npos;
    if (!is_v1 && !line.starts_with("0::/")) continue;
    const std::string root = is_v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    const std::string path = line.substr(line.find(":/") + 1) + "/";
    std::set<std::string> folders;
    for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 2))
      folders.insert(root + path.substr(0, slash + 1));
    return folders;
  }
  return {};
}

uint64_t free_memory(const std::set<std::string>& cgroups) {
  const auto kib = number_after(read_small_file("/proc/meminfo").value_or(""), "MemAvailable");
  uint64_t least = kib ? static_cast<uint64_t>(*kib) * kKiB : UINT64_MAX;
  for (const std::string& folder : cgroups) least = std::min(least, free_in_cgroup(folder));
  return least;
}

uint64_t free_shared_memory(const std::set<std::string>& cgroups) {
  std::error_code unknown;
  // A size of zero means that there is no limit.
  const std::filesystem::space_info space = std::filesystem::space(runtime_folder(), unknown);
  return std::min<uint64_t>(free_memory(cgroups),
                            space.capacity != 0 ? space.available : UINT64_MAX);
}

}  // namespace weft
