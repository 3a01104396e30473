#pragma once

#include <cstdint>
#include <list>
#include <set>
#include <unordered_map>
#include <utility>

#include "trace/builder.h"
#include "trace/lives.h"

namespace weft {

/// Gives each process and thread of one machine one row, although its id may pass to another, and
/// although both the kernel and the program itself tell of it.
///
/// A reader takes the two sides in either order. With the programs first, it `announce`s their
/// rows, and the kernel's events find them. With the kernel first, programs `claim` its rows.
class Tracker {
 public:
  explicit Tracker(TraceBuilder& builder) : builder_(builder) {}

  // What programs say.

  /// A row that the program made, and was alive at `seen`. Those of one id come in order of
  /// time. A name that it has is kept.
  void announce(ProcessId process, MaybeTime seen);
  void announce(ThreadId thread, MaybeTime seen);
  /// The kernel's row for a thread that recorded at `ts`. None if the kernel did not tell of it.
  ThreadId claim(ProcessId process, int64_t tid, Timestamp ts);
  /// The row for a thread that the kernel did not tell of. `may_have_ended` is for one that is
  /// known to record after its end, as from a destructor.
  ThreadId program_thread(ProcessId process, int64_t tid, Timestamp ts, bool may_have_ended);
  void end_program_thread(ThreadId thread, Timestamp ts);

  // What the kernel says, in order of time.

  /// Before the rest, so that an announced row goes to the right holder of its id.
  void foresee_birth(int64_t tid, Timestamp ts) { births_[tid].insert(ts); }
  /// The one that has this id now. `ts` is only needed to find an announced row.
  ThreadId thread(int64_t tid, Timestamp ts = kMinTimestamp);
  ProcessId process(int64_t pid, Timestamp ts);
  /// The same, but also one that has died, until another has its id.
  ThreadId last_thread(int64_t tid, Timestamp ts);
  /// The one that had this id at `ts`, once all the kernel's events are told. None if there was
  /// none.
  ThreadId thread_at(int64_t tid, Timestamp ts);
  ThreadId add_child(int64_t tid, Timestamp ts, ThreadId parent);
  /// The id may go to another from `ts` on.
  void release(int64_t tid, Timestamp ts);
  /// Another has the id now, whose birth was not seen.
  ThreadId replace(int64_t tid, Timestamp ts = kMinTimestamp);

  /// The process that /proc or a fork says began at about `start`. One `witness` never gets the
  /// same row for two starts.
  ProcessId process_started_at(const void* witness, int64_t pid, Timestamp start, StringId name);

  /// These yield to the name that a program gave.
  void rename(ThreadId thread, StringId name);
  void rename(ProcessId process, StringId name);
  bool has_own_name(ProcessId process) const { return named_processes_.contains(process); }

 private:
  /// By id, in order: the rows that the kernel's events have not come to yet.
  template <typename Row>
  using Announced = std::unordered_map<int64_t, std::list<std::pair<Id<Row>, MaybeTime>>>;

  template <typename Row>
  Id<Row> adopt(Announced<Row>& announced, int64_t number, Timestamp ts);
  ThreadId begin_thread(int64_t tid, Timestamp ts, Timestamp born);

  TraceBuilder& builder_;
  Lives<Thread> threads_;
  Lives<Thread> program_threads_;
  Lives<Process> processes_;
  Announced<Thread> announced_threads_;
  Announced<Process> announced_processes_;
  std::unordered_map<int64_t, ProcessId> current_processes_;
  std::unordered_map<int64_t, std::set<Timestamp>> births_;
  std::set<std::pair<const void*, ProcessId>> witnessed_;
  std::set<ThreadId> named_threads_;
  std::set<ProcessId> named_processes_;
};

/// A fork may be held up for this long between the two moments at which it is stamped.
constexpr Duration kLongestFork = kSecond;

}  // namespace weft
