// This process's surroundings, and other processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"

namespace weft {

/// Of the environment; empty if it is not set.
std::string variable(const char* name);

struct ProcessStat {
  std::string name;
  uint32_t parent = 0;
  bool is_exiting = false;
  Timestamp start;  // rounded down to 10 ms

  static std::optional<ProcessStat> parse(const std::string& text);
};

/// Nothing if it has gone. A tid will do too.
std::optional<ProcessStat> read_process_stat(uint32_t pid);

/// The inode that stands for it; 0 if the kernel has no such namespaces.
uint64_t own_pid_namespace();

/// False for one that has ended, or is about to.
bool process_is_running(pid_t pid);

/// A process that is no child of ours, told from a later one with its pid.
struct KnownProcess {
  pid_t pid = 0;
  Timestamp start_time;

  static KnownProcess of(pid_t pid);
  bool is_running() const;
  /// Asks it to, and waits. False if it had to be killed.
  bool end() const;
};

/// Kills and collects our children, and those that a subreaper then adopts.
void kill_descendants();

}  // namespace weft
