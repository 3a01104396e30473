#include "capture/system/kernel_access.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/system/ftrace_instance.h"
#include "capture/system/perf_ring.h"
#include "capture/system/proc.h"

namespace weft {

KernelAccess KernelAccess::without_ftrace(const std::string& ftrace_error) {
  return {Level::kOwnSwitches, ftrace_error,
          geteuid() != 0 ? "run as root"
                         : "use a kernel with CONFIG_FTRACE, and give a container --privileged"};
}

KernelAccess KernelAccess::in_pid_namespace() {
  return {Level::kOwnSwitches, "ftrace's thread ids are not those of this pid namespace",
          "record from the host, or give the container --pid=host"};
}

KernelAccess KernelAccess::without_perf(const std::string& perf_error) const {
  return {Level::kNone, fmt::format("{}; {}", reason, perf_error),
          fix + ", or for your own threads' switches, sysctl kernel.perf_event_paranoid=2"};
}

KernelAccess check_kernel_access() {
  KernelAccess access = KernelAccess::in_pid_namespace();
  try {
    FtraceInstance::create(fmt::format("weft-check-{}", getpid())).write("trace_clock", "boot");
    if (in_first_pid_namespace()) return {KernelAccess::Level::kFtrace};
  } catch (const Error& error) {
    access = KernelAccess::without_ftrace(error.what());
  }
  try {
    for (const PerfRing& ring : PerfRing::open_all(0)) ring.follow(0, plain_perf_event());
    return access;
  } catch (const Error& error) {
    return access.without_perf(error.what());
  }
}

}  // namespace weft
