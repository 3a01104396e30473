#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "base/units.h"

namespace weft {

/// The process that `weft record -p` attaches to. Weft only looks at it: it is never signalled,
/// stopped or written to.
class RunningProgram {
 public:
  /// Throws, with the remedy, unless `pid` is a living process that we may record.
  explicit RunningProgram(pid_t pid);

  pid_t pid() const { return pid_; }
  const std::string& name() const { return name_; }

  /// Also once another process has its pid.
  bool has_ended() const;
  /// The signal that ended it; 0 for none, or if the kernel does not tell.
  int fatal_signal() const;

 private:
  void refuse_unless_recordable() const;

  pid_t pid_;
  std::string name_;
  Timestamp start_;
  /// A pidfd, where the kernel has them.
  File handle_;
};

/// A line for each kind of event that these processes have and do not give, since they were not
/// started for it.
std::vector<std::string> describe_unreachable_events(const std::vector<pid_t>& pids,
                                                     bool wants_adapters);

}  // namespace weft
