// The CPU limits of cgroups, in version 1 and 2.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace weft {

struct CpuLimit {
  std::string cgroup;  // as /proc/PID/cgroup spells it
  std::string folder;
  /// Its threads may run for `quota` in each `period`.
  Duration quota = 0;
  Duration period = 0;

  /// For how long they have been held back so far, summed over the CPUs.
  std::optional<Duration> read_throttled() const;
};

/// Where the cgroups with the CPU controller are mounted.
class CpuCgroups {
 public:
  /// From the text of /proc/self/mountinfo.
  explicit CpuCgroups(std::string_view mounts);

  /// The limits of a process's cgroup and of its ancestors, from the text of /proc/PID/cgroup.
  std::vector<CpuLimit> limits_of(std::string_view memberships) const;

 private:
  std::optional<std::string_view> cgroup_in(std::string_view memberships) const;
  std::optional<CpuLimit> read_limit(std::string_view cgroup) const;

  bool is_version_1_ = false;
  std::string folder_;  // empty if there is none
  /// The cgroup that `folder_` shows, which in a container may not be the root. Empty for the root.
  std::string top_;
};

}  // namespace weft
