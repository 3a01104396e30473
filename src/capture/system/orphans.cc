#include "capture/system/orphans.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "capture/ledger.h"
#include "capture/system/instance_names.h"
#include "capture/system/proc.h"
#include "capture/system/tracing_files.h"

namespace weft {
namespace {

/// Each container has a folder of its own at the same path, which its processes lead us to.
bool has_ledger(const InstanceName& name) {
  std::set<std::pair<dev_t, ino_t>> searched;
  const auto is_under = [&](const std::string& root) {
    const std::string folder = root + name.runtime_folder;
    struct stat status{};
    return stat(folder.c_str(), &status) == 0 &&
           searched.emplace(status.st_dev, status.st_ino).second &&
           Ledger::may_be_noted_in(folder, Ledger::kInstance, name.label);
  };
  return is_under("") || std::ranges::any_of(numbered_entries("/proc"), [&](uint32_t pid) {
           return is_under(fmt::format("/proc/{}/root", pid));
         });
}

/// A container cannot see the host's ledgers, nor an ordinary user those of others.
bool is_ours_to_judge(const InstanceName& name, const std::string& path) {
  struct stat status{};
  return (in_first_pid_namespace() || !is_first_pid_namespace(name.pid_namespace)) &&
         stat(path.c_str(), &status) == 0 && (geteuid() == 0 || status.st_uid == geteuid());
}

/// The labels of those for which `action` returns 0. It gets the instance's path.
std::vector<std::string> orphans_where(const std::function<int(const char*)>& action) {
  std::vector<std::string> labels;
  try {
    const TracingFiles files;
    for (const std::string& instance : files.instances()) {
      const auto name = InstanceName::parse(instance);
      const std::string path = files.path_of(instance);
      if (name && !files.is_claimed(instance) && is_ours_to_judge(*name, path) &&
          !has_ledger(*name) && action(path.c_str()) == 0) {
        labels.push_back(name->label);
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): this user can have made none.
  }
  return labels;
}

}  // namespace

// One that has gone meanwhile was being rescued.
std::vector<std::string> find_orphaned_instances() {
  return orphans_where([](const char* path) { return access(path, F_OK); });
}

std::vector<std::string> remove_orphaned_instances() { return orphans_where(rmdir); }

}  // namespace weft
