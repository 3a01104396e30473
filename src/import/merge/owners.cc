#include "import/merge/owners.h"

#include <set>

namespace weft::merge {
namespace {

MaybeInt pid_of(const Thread& thread, const Trace& trace) {
  return thread.upid ? trace.processes[thread.upid].pid : MaybeInt();
}

template <typename Cell>
void fill(Cell& known, Cell other) {
  if (!known) known = other;
}

Lifetime lifetime_of(const Thread& thread, const Part& part) {
  return {thread.start_ts.value_or(part.trace.start) + part.shift,
          thread.end_ts.value_or(part.trace.end) + part.shift};
}

/// A row that two parts share is there twice, with what each knows of its life.
template <typename Row>
void add_life(Lives<Row>& lives, MaybeInt number, Id<Row> row, Lifetime lifetime) {
  if (number) lives.add(*number, row, lifetime);
}

}  // namespace

Owners::Matches Owners::match(const Part& part, const Trace& merged, bool is_sure) {
  const Trace& trace = part.trace;
  Matches matches{std::vector<ProcessId>(trace.processes.size()),
                  std::vector<ThreadId>(trace.threads.size())};
  std::set<ThreadId> taken;
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    const MaybeInt pid = pid_of(thread, trace);
    const Lifetime lifetime = lifetime_of(thread, part);
    const auto* same = threads_.find(*thread.tid, lifetime.from, [&](const auto& other) {
      // The kernel's events alone do not tell a thread's process.
      const MaybeInt its_pid = pid_of(merged.threads[other.row], merged);
      return (pid && its_pid ? pid == its_pid : is_sure) && other.overlaps(lifetime) &&
             taken.insert(other.row).second;
    });
    if (same == nullptr) continue;
    matches.threads[id.index()] = same->row;
    if (thread.upid) fill(matches.processes[thread.upid.index()], merged.threads[same->row].upid);
  }
  if (!is_sure) return matches;
  for (const ProcessId id : trace.processes.ids()) {
    const int64_t pid = *trace.processes[id].pid;
    const auto* same = processes_.find(pid, part.start(), [&](const auto& other) {
      return other.overlaps({part.start(), part.end()});
    });
    // Where a pid was used again, only its threads can tell which process is meant.
    const auto is_another = [&](const auto& other) { return other.row != same->row; };
    if (same != nullptr && processes_.find(pid, part.start(), is_another) == nullptr) {
      fill(matches.processes[id.index()], same->row);
    }
  }
  return matches;
}

void Owners::remember(const Part& part, const Matches& ids) {
  const Trace& trace = part.trace;
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    add_life(threads_, thread.tid, ids.threads[id.index()], lifetime_of(thread, part));
  }
  for (const ProcessId id : trace.processes.ids()) {
    add_life(processes_, trace.processes[id].pid, ids.processes[id.index()],
             {part.start(), part.end()});
  }
}

Process unite(Process known, const Process& other) {
  fill(known.pid, other.pid);
  fill(known.name, other.name);
  fill(known.cmdline, other.cmdline);
  fill(known.parent_upid, other.parent_upid);
  return known;
}

Thread unite(Thread known, const Thread& other) {
  // The name that a program gave is longer and better than the kernel's.
  if (known.kernel_only && !other.kernel_only && other.name) known.name = other.name;
  fill(known.upid, other.upid);
  fill(known.tid, other.tid);
  fill(known.name, other.name);
  fill(known.start_ts, other.start_ts);
  fill(known.end_ts, other.end_ts);
  fill(known.parent_utid, other.parent_utid);
  known.kernel_only = known.kernel_only && other.kernel_only;
  return known;
}

}  // namespace weft::merge
