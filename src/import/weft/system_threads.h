#pragma once

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "import/weft/namespace_scan.h"
#include "import/weft/record_cursor.h"
#include "trace/tracker.h"

namespace weft {

/// Tells the tracker what the records of system sources say, which are read before the programs'.
/// A program of another pid namespace gets the kernel's ids, or where those are unknown, rows
/// apart.
class SystemThreads {
 public:
  SystemThreads(TraceBuilder& builder, const TracedProcesses& traced)
      : builder_(builder), tracker_(builder), strangers_(builder), traced_(traced) {}

  /// Comes first of all, if a NamespaceScan was needed.
  void set_outer_ids(OuterIds ids) { outer_ids_ = std::move(ids); }
  /// Comes before the rest. The ids of programs in other namespaces are not the kernel's.
  void set_pid_namespace(uint32_t pid_namespace);
  /// Warns of those programs that could not be joined.
  void report_unjoined();

  /// The one that a sample is of. Unless the kernel names it, it takes a name that differs from its
  /// last sample's, as after an exec.
  ProcessId sampled_process(const void* source, uint32_t pid, Timestamp start, StringId name);

  /// Takes a kThreadInfo note.
  void describe(const void* source, Record& record, uint32_t recorder_pid);
  /// The one that has this id now; none for the ids that stand for no thread.
  ThreadId thread(uint32_t tid);
  ThreadId thread_at(uint32_t tid, Timestamp ts) { return tracker_.thread_at(tid, ts); }
  void add_child(uint32_t tid, ThreadId parent, Timestamp ts);
  void bury(uint32_t tid, Timestamp ts) { tracker_.release(tid, ts); }

  /// The row for a process that `founder`, or a child of it, forked at `ts`. It is the same as that
  /// of a program that it later execs.
  ProcessId forked_process(ProcessId founder, uint32_t pid, Timestamp ts, bool in_other_namespace);

  /// As in Tracker.
  ThreadId program_thread(ProcessId process, uint32_t tid, Timestamp ts, bool may_have_ended);
  void end_program_thread(ThreadId thread, Timestamp ts) {
    tracker_.end_program_thread(thread, ts);
    strangers_.end_program_thread(thread, ts);
  }

 private:
  /// `start` is by /proc or by the time of the fork, which differ a little.
  ProcessId process(const void* source, uint32_t pid, Timestamp start, StringId name);
  void describe_process(const void* source, uint32_t pid, Timestamp start, StringId name,
                        uint32_t flags, Record& rest);
  void rename(ProcessId process, StringId name);
  void mark(ProcessId process, uint32_t origin_flags);
  ProcessId find_forked(ProcessId founder, uint32_t pid, Timestamp ts, bool in_other_namespace);
  ThreadId joined_thread(ProcessId process, const OuterIds::Process& outer, uint32_t tid,
                         Timestamp ts, bool may_have_ended);
  ProcessId program_started_at(uint32_t pid, Timestamp start) const;

  TraceBuilder& builder_;
  Tracker tracker_;
  /// For the threads that keep their inner ids, which may equal the kernel's of others.
  Tracker strangers_;
  const TracedProcesses& traced_;
  OuterIds outer_ids_;
  std::map<ProcessId, OuterIds::Process> joined_;
  bool knows_namespace_ = false;
  std::set<ProcessId> unjoined_;
  std::set<ProcessId> recorders_;
  std::map<std::tuple<const void*, uint32_t, Timestamp>, ProcessId> matches_;
  std::map<std::tuple<ProcessId, uint32_t, Timestamp>, ProcessId> forked_;
  std::map<ProcessId, StringId> sampled_names_;
  std::set<std::pair<ProcessId, StringId>> former_names_;
  std::set<ProcessId> named_by_kernel_;
  /// The command line that a process had, with the name that it had then.
  std::map<ProcessId, std::pair<StringId, StringId>> commands_;
  std::set<ProcessId> subjects_;
  std::set<ProcessId> attached_;
};

}  // namespace weft
