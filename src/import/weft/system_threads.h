#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "import/weft/record_cursor.h"
#include "trace/builder.h"

namespace weft {

/// By pid and the number that goes with it: the row, and the source that named it.
using TracedProcesses = std::map<std::pair<uint64_t, uint64_t>, std::pair<ProcessId, uint32_t>>;

/// The threads and processes that system sources tell of, made one with those of the programs.
/// The system sources are read first. Any id may be used again once its owner has died.
class SystemThreads {
 public:
  SystemThreads(TraceBuilder& builder, const TracedProcesses& traced)
      : builder_(builder), trace_(builder.trace()), traced_(traced) {}

  /// Comes before the rest. The ids of programs in other namespaces are not the kernel's.
  void set_pid_namespace(uint32_t pid_namespace);
  /// Warns of those programs.
  void report_unjoined();

  /// The one that a sample is of. It takes a name that differs from its last sample's, as after
  /// an exec.
  ProcessId sampled_process(const void* source, uint32_t pid, Timestamp start, StringId name);

  /// Takes a kThreadInfo note.
  void describe(const void* source, Record& record);
  /// The one that has this id now; none for the ids that stand for no thread.
  ThreadId thread(uint32_t tid);
  void add_child(uint32_t tid, ThreadId parent, Timestamp ts);
  void bury(uint32_t tid, Timestamp ts);

  /// The row for a process that `founder`, or a child of it, forked at `ts`. It is the same as that
  /// of a program that it later execs.
  ProcessId forked_process(ProcessId founder, uint32_t pid, Timestamp ts, bool in_other_namespace);

  /// The row for a thread that a program recorded at `ts`, if the kernel told of it.
  ThreadId claim(ProcessId process, uint32_t tid, Timestamp ts);

 private:
  struct ProcessLife {
    ProcessId process;
    Timestamp start;
    std::set<const void*> sources;
  };

  struct ThreadLife {
    ThreadId thread;
    Timestamp died = kLatestRecorded;
  };

  /// `start` is by /proc or by the time of the fork, which differ a little. `source` is never
  /// given one row for two starts.
  ProcessId process(const void* source, uint32_t pid, Timestamp start, StringId name);
  ThreadId add_thread(uint32_t tid);
  ProcessId program_started_at(uint32_t pid, Timestamp start) const;

  TraceBuilder& builder_;
  Trace& trace_;
  const TracedProcesses& traced_;
  bool knows_namespace_ = false;
  std::set<ProcessId> unjoined_;
  /// By pid.
  std::unordered_map<uint32_t, std::vector<ProcessLife>> processes_;
  std::map<std::tuple<const void*, uint32_t, Timestamp>, ProcessId> matches_;
  std::map<std::tuple<ProcessId, uint32_t, Timestamp>, ProcessId> forked_;
  /// By tid, in order of time.
  std::unordered_map<uint32_t, std::vector<ThreadLife>> threads_;
  std::set<ProcessId> named_by_program_;
  std::map<ProcessId, StringId> sampled_names_;
};

}  // namespace weft
