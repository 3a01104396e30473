#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// How much of the kernel's events this process may record.
struct KernelAccess {
  enum class Level : uint8_t { kNone, kOwnSwitches, kFtrace };

  Level level = Level::kNone;
  /// Below kFtrace: what stands in the way, and what to do about it.
  std::string reason;
  std::string fix;

  /// Each of these is what a refusal leaves. The arguments are the errors.
  static KernelAccess without_ftrace(const std::string& ftrace_error);
  static KernelAccess in_pid_namespace();
  KernelAccess without_perf(const std::string& perf_error) const;
};

/// Tries each interface, and leaves nothing behind.
KernelAccess check_kernel_access();

}  // namespace weft
