#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "capture/system/system_source.h"

namespace weft {

/// The command, the traced programs, and the descendants of both.
class WatchedProcesses {
 public:
  explicit WatchedProcesses(const SystemContext& context);

  /// False if it was watched already.
  bool add(uint32_t pid);
  /// Looks for new descendants, unless it just has, and returns all that are alive.
  std::vector<uint32_t> list(Timestamp time);

 private:
  struct Process {
    uint32_t parent = 0;
    bool is_watched = false;
  };

  void read_new_processes();
  void find_descendants();

  uint32_t launcher_;
  Timestamp next_look_ = kMinTimestamp;
  std::map<uint32_t, Process> processes_;
};

}  // namespace weft
