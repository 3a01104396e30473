#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capture/system/chunk_writer.h"
#include "capture/system/system_source.h"
#include "capture/system/watched_processes.h"
#include "format/origins.h"

namespace weft {

/// Follows the processes that the recording is made for: the command or the process that is
/// attached to, and their descendants. Each of its chunks describes all that lived meanwhile, so
/// that a snapshot, part or window has their command lines and parents too.
class SubjectSource final : public SystemSource {
 public:
  explicit SubjectSource(const SystemContext& context);

  /// Looks now, and returns those that are alive.
  std::vector<pid_t> look();
  /// Those that have been found since the last call, parents first.
  std::vector<pid_t> take_newcomers() { return std::exchange(newcomers_, {}); }

  Timestamp poll(Timestamp time) override;
  void flush() override;
  void finish() override;
  void watch_process(pid_t /*pid*/) override {}

 private:
  struct Subject {
    std::string name;
    std::string command;
    format::Origin origin;
    uint32_t parent = 0;
    Timestamp parent_start;
    bool is_alive = false;
  };

  void update(uint32_t pid, const ProcessStat& stat);

  ChunkWriter chunks_;
  WatchedProcesses processes_;
  std::optional<pid_t> attached_;
  /// By start and pid, which puts parents first.
  std::map<std::pair<Timestamp, uint32_t>, Subject> subjects_;
  std::vector<pid_t> newcomers_;
  Timestamp start_ = now();
  Timestamp next_look_;
};

}  // namespace weft
