#include "import/merge/owners.h"

#include <algorithm>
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

}  // namespace

template <typename Row>
void Owners::Known<Row>::add(MaybeInt number, Id<Row> id, Life life) {
  if (!number) return;
  const auto [entry, is_new] = lives.try_emplace(id, life);
  if (is_new) by_number.emplace(*number, id);
  entry->second = {std::min(life.from, entry->second.from), std::max(life.to, entry->second.to)};
}

template <typename Row>
std::vector<Id<Row>> Owners::Known<Row>::with_number(MaybeInt number) const {
  constexpr size_t kMost = 64;
  std::vector<Id<Row>> ids;
  if (!number) return ids;
  for (auto entry = by_number.lower_bound(*number);
       entry != by_number.end() && entry->first == *number && ids.size() < kMost; ++entry) {
    ids.push_back(entry->second);
  }
  return ids;
}

Owners::Life Owners::life_of(const Thread& thread, const Part& part) {
  return {thread.start_ts.value_or(part.trace.start) + part.shift,
          thread.end_ts.value_or(part.trace.end) + part.shift};
}

Owners::Matches Owners::match(const Part& part, const Trace& merged, bool is_sure) const {
  const Trace& trace = part.trace;
  Matches matches{std::vector<ProcessId>(trace.processes.size()),
                  std::vector<ThreadId>(trace.threads.size())};
  std::set<ThreadId> taken;
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    const MaybeInt pid = pid_of(thread, trace);
    for (const ThreadId candidate : threads_.with_number(thread.tid)) {
      // The kernel's events alone do not tell a thread's process.
      const MaybeInt its_pid = pid_of(merged.threads[candidate], merged);
      const bool pids_agree = pid && its_pid ? pid == its_pid : is_sure;
      if (!pids_agree || !threads_.lives.at(candidate).overlaps(life_of(thread, part))) continue;
      if (!taken.insert(candidate).second) continue;
      matches.threads[id.index()] = candidate;
      if (thread.upid) fill(matches.processes[thread.upid.index()], merged.threads[candidate].upid);
      break;
    }
  }
  for (const ProcessId id : trace.processes.ids()) {
    const std::vector<ProcessId> same = processes_.with_number(trace.processes[id].pid);
    // Where a pid was used again, only its threads can tell which process is meant.
    if (is_sure && same.size() == 1 &&
        processes_.lives.at(same.front()).overlaps({part.start(), part.end()})) {
      fill(matches.processes[id.index()], same.front());
    }
  }
  return matches;
}

void Owners::remember(const Part& part, const Matches& ids) {
  const Trace& trace = part.trace;
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    threads_.add(thread.tid, ids.threads[id.index()], life_of(thread, part));
  }
  for (const ProcessId id : trace.processes.ids()) {
    processes_.add(trace.processes[id].pid, ids.processes[id.index()], {part.start(), part.end()});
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
