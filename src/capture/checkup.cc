#include "capture/checkup.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "capture/adapter_checkup.h"
#include "capture/host_clock.h"
#include "capture/ledger.h"
#include "capture/programs/user_folders.h"
#include "capture/recovery.h"
#include "capture/stacks/events.h"
#include "capture/stacks/stack_source.h"
#include "capture/system/kernel_access.h"
#include "capture/system/orphans.h"
#include "format/counter.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

Finding check_kernel() {
  const KernelAccess access = check_kernel_access();
  switch (access.level) {
    case KernelAccess::Level::kFtrace:
      return {"kernel", Finding::kFine, "all its events can be recorded"};
    case KernelAccess::Level::kOwnSwitches:
      return {"kernel", Finding::kLimited,
              "only your own threads' switches can be recorded: " + access.reason, access.fix};
    default:
      return {"kernel", Finding::kLimited, "none of its events can be recorded: " + access.reason,
              access.fix};
  }
}

Finding check_stacks() {
  try {
    if (stacks::Access::find().kernel)
      return {"stacks", Finding::kFine, "they can be recorded, with the kernel's functions"};
    return {"stacks", Finding::kLimited,
            "those of your own programs can be recorded, without the kernel's functions",
            "run as root"};
  } catch (const Error& error) {
    return {"stacks", Finding::kLimited, fmt::format("none can be recorded: {}", error.what()),
            kHowToGetStacks};
  }
}

Finding check_clock() {
  if (!format::kHasCounter) {
    return {"clock", Finding::kFine,
            "clock_gettime; Weft knows no cycle counter on this processor"};
  }
  if (counter_is_trusted())
    return {"clock", Finding::kFine, "the cycle counter, which the kernel trusts"};
  return {
      "clock", Finding::kLimited,
      "the kernel distrusts the cycle counter, so each event calls clock_gettime",
      "see why with dmesg | grep -i clocksource; if the counter is steady, use --clock counter"};
}

Finding check_shared_memory() {
  const std::string folder = runtime_folder();
  const std::string elsewhere = ", or set WEFT_RUNTIME_DIR to another tmpfs";
  try {
    Ledger::create();
  } catch (const Error& error) {
    return {"shared memory", Finding::kBroken, error.what(),
            fmt::format("sudo mount --mkdir -t tmpfs -o mode=1777 tmpfs {}{}", shell_quote(folder),
                        elsewhere)};
  }
  const fs::space_info space = fs::space(folder);
  const uint64_t buffer_bytes = CaptureConfig().buffer_bytes;
  const std::string text = fmt::format("{} has {} free", folder, format_size(space.available));
  if (space.capacity == 0) return {"shared memory", Finding::kFine, folder + " has no limit"};
  if (space.available >= 4 * buffer_bytes) return {"shared memory", Finding::kFine, text};
  return {"shared memory", space.available < 2 * kMiB ? Finding::kBroken : Finding::kLimited,
          fmt::format("{}, so all buffers together can grow to only {}", text,
                      format_size(space.available / 4)),
          fmt::format("sudo mount -o remount,size=256M {}{}", shell_quote(folder), elsewhere)};
}

Finding check_user_folder() {
  const std::string folder = own_user_folder();
  struct stat status{};
  if (lstat(folder.c_str(), &status) == 0 &&
      (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077) != 0)) {
    return {"programs", Finding::kBroken,
            folder + " is not a folder of yours alone, so WEFT_SYSTEM=1 cannot use it",
            "sudo rm -r " + shell_quote(folder)};
  }
  return {"programs", Finding::kFine,
          geteuid() == 0 ? "those of every user can be recorded"
                         : "your own can be recorded; root reaches all"};
}

Finding check_agent() {
  const char* chosen = std::getenv("WEFT_AGENT");
  const std::string agent =
      chosen != nullptr && *chosen != '\0'
          ? chosen
          : fs::read_symlink("/proc/self/exe").replace_filename("weft-agent").string();
  if (access(agent.c_str(), X_OK) == 0) return {"agent", Finding::kFine, agent};
  return {"agent", Finding::kLimited,
          system_error(agent).what() + std::string(", so WEFT_OUTPUT keeps only a ring"),
          "install Weft whole, with ./dev install, or name weft-agent in WEFT_AGENT"};
}

Finding check_leftovers() {
  const std::set<uid_t> owners = Ledger::owners_of_abandoned();
  if (owners.empty()) {
    const std::vector<std::string> orphans = find_orphaned_instances();
    if (orphans.empty()) return {"leftovers", Finding::kFine, "none"};
    return {
        "leftovers", Finding::kLimited,
        fmt::format("the ftrace instance {} runs on, and its recorder is gone", orphans.front()),
        recovery_command(geteuid())};
  }
  return {"leftovers", Finding::kLimited, "from a recorder that was killed",
          recovery_command(owners.contains(geteuid()) ? geteuid() : *owners.begin())};
}

}  // namespace

std::vector<Finding> check_machine() {
  std::vector findings{check_kernel(), check_stacks(), check_user_folder(), check_clock(),
                       check_shared_memory()};
  for (const Adapter& adapter : adapters()) findings.push_back(check_adapter(adapter));
  findings.insert(findings.end(), {check_agent(), check_leftovers()});
  return findings;
}

}  // namespace weft
