#pragma once

#include <functional>
#include <map>
#include <set>

#include "capture/stacks/events.h"
#include "capture/system/perf_follower.h"
#include "symbols/address_space.h"

namespace weft::stacks {

/// The processes whose stacks are recorded: their threads, and which file lies where in each. It
/// follows their forks, execs and mappings, so it knows a process that has long ended.
class Subjects {
 public:
  /// In order of time.
  class Listener {
   public:
    virtual ~Listener() = default;
    /// Comes before each change: this is the last chance to unwind the stacks up to `time`.
    virtual void catch_up(Timestamp time) = 0;
    /// `parent` is 0 for a thread that was found running.
    virtual void thread_began(uint32_t pid, uint32_t tid, uint32_t parent, Timestamp time) = 0;
    virtual void thread_renamed(uint32_t tid, std::string_view name) = 0;
    virtual void thread_ended(uint32_t tid, Timestamp time) = 0;
  };

  struct Process {
    symbols::AddressSpace space;
    std::set<uint32_t> threads;
    /// Its last exec, or change that was lost. What `space` says does not hold before then.
    Timestamp since;
    /// The path and offset of each mapping of a file, by its address.
    std::map<uint64_t, std::pair<std::string, uint64_t>> files{};

    void map(symbols::Mapping mapping);
  };

  /// Throws an Error if perf is forbidden.
  Subjects(Access access, bool launches_command, uint64_t ring_bytes, Listener& listener);

  /// The command, which has just been started.
  void add_command(uint32_t pid);
  /// A process that runs already, and its descendants.
  void add_running(uint32_t pid, const PerfFollower::Listener& following);

  bool is_filling() const { return follower_.is_filling(0.25); }
  void read_until(Timestamp time);
  void forget_ended() { follower_.forget_ended(); }

  const std::map<uint32_t, Process>& all() const { return processes_; }
  bool has_lost_changes() const { return has_lost_changes_; }
  bool has_thread(uint32_t pid, uint32_t tid) const;
  /// Null unless it is a subject, and what lay where at `time` is known.
  symbols::AddressSpace* space_of(uint32_t pid, Timestamp time);

 private:
  void take(PerfRecord& record);
  void take_fork(const PerfTask& task, Timestamp time);
  void take_name(uint32_t pid, Process& process, PerfRecord& record);
  void remove_thread(uint32_t pid, uint32_t tid, Timestamp time);
  void reread_mappings(uint32_t pid, Process& process);
  void survey(std::vector<uint32_t> pids);

  Listener& listener_;
  PerfFollower follower_;
  /// With the privilege, changes are heard on every CPU: events on a thread slow its switches.
  std::vector<File> cpu_events_;
  symbols::Binaries binaries_;
  std::map<uint32_t, Process> processes_;
  bool has_lost_changes_ = false;
  /// From such a loss until the mappings have been read anew.
  bool are_spaces_stale_ = false;
};

}  // namespace weft::stacks
