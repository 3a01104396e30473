#include "capture/system/cgroups.h"

#include <algorithm>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

bool lists_cpu_controller(std::string_view list) {
  return std::ranges::count(split(list, ','), "cpu") != 0;
}

}  // namespace

std::optional<Duration> CpuLimit::read_throttled() const {
  const std::string stat = read_small_file(folder + "/cpu.stat").value_or("");
  if (const auto us = number_after(stat, "throttled_usec")) return *us * kMicrosecond;
  return number_after(stat, "throttled_time");
}

CpuCgroups::CpuCgroups(std::string_view mounts) {
  // "ID PARENT DEVICE ROOT FOLDER OPTIONS... - TYPE SOURCE OPTIONS"
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 10) continue;
    const std::string_view type = words[words.size() - 3];
    is_version_1_ = type == "cgroup" && lists_cpu_controller(words.back());
    if (!is_version_1_ && (type != "cgroup2" || !folder_.empty())) continue;
    top_ = words[3] == "/" ? "" : words[3];
    folder_ = words[4];
    // A controller that is in a hierarchy of version 1 is in no other.
    if (is_version_1_) return;
  }
}

std::optional<std::string_view> CpuCgroups::cgroup_in(std::string_view memberships) const {
  // "ID:CONTROLLERS:CGROUP"
  for (const std::string_view line : split(memberships, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (is_version_1_ ? lists_cpu_controller(controllers) : controllers.empty()) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

std::optional<CpuLimit> CpuCgroups::read_limit(std::string_view cgroup) const {
  const std::string folder = folder_ + std::string(cgroup.substr(top_.size()));
  const auto read = [&](const char* file) {
    return std::string(trim(read_small_file(folder + file).value_or("")));
  };
  const std::string text = is_version_1_
                               ? read("/cpu.cfs_quota_us") + " " + read("/cpu.cfs_period_us")
                               : read("/cpu.max");
  // Without a limit, the quota is -1 or "max".
  const std::vector<std::string_view> words = split(text, ' ');
  const auto quota_us = words.size() == 2 ? parse_as<uint32_t>(words[0]) : std::nullopt;
  const auto period_us = quota_us ? parse_as<uint32_t>(words[1]) : std::nullopt;
  if (!quota_us || !period_us) return std::nullopt;
  return CpuLimit{std::string(cgroup.empty() ? "/" : cgroup), folder, *quota_us * kMicrosecond,
                  *period_us * kMicrosecond};
}

std::vector<CpuLimit> CpuCgroups::limits_of(std::string_view memberships) const {
  const std::string own(cgroup_in(memberships).value_or(""));
  // One outside our cgroup namespace begins with "/..".
  const bool is_in_sight = (own + "/").starts_with(top_ + "/") && !(own + "/").starts_with("/../");
  if (folder_.empty() || !own.starts_with('/') || !is_in_sight) return {};

  std::vector<CpuLimit> limits;
  std::string_view cgroup = own;
  if (cgroup == "/") cgroup = "";
  for (;; cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
    if (std::optional<CpuLimit> limit = read_limit(cgroup)) limits.push_back(*std::move(limit));
    if (cgroup.size() <= top_.size()) return limits;
  }
}

}  // namespace weft
