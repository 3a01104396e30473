#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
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
  std::vector<uint32_t> list_now();
  /// The pid and start of its parent, if that is watched too.
  std::optional<std::pair<uint32_t, Timestamp>> watched_parent_of(uint32_t pid) const;

 private:
  struct Process {
    uint32_t parent = 0;
    Timestamp start;
    bool is_watched = false;
  };

  Process& entry_of(uint32_t pid);
  void read_new_processes();
  void find_descendants();

  uint32_t launcher_;
  Timestamp next_look_ = kMinTimestamp;
  std::map<uint32_t, Process> processes_;
};

}  // namespace weft
