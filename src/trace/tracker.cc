#include "trace/tracker.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace weft {
namespace {

/// More than a program's clock is off from the kernel's.
constexpr Duration kClockSlack = 100 * kMicrosecond;

}  // namespace

void Tracker::announce(ProcessId process, MaybeTime seen) {
  announced_processes_[*builder_[process].pid].emplace_back(process, seen);
  if (seen) processes_.add(*builder_[process].pid, process, {.from = *seen});
  if (builder_[process].name) named_processes_.insert(process);
}

void Tracker::announce(ThreadId thread, MaybeTime seen) {
  announced_threads_[*builder_[thread].tid].emplace_back(thread, seen);
  if (builder_[thread].name) named_threads_.insert(thread);
}

ThreadId Tracker::claim(ProcessId process, int64_t tid, Timestamp ts) {
  const auto* life = threads_.find(tid, ts, [&](const auto& other) {
    const ProcessId owner = builder_[other.row].upid;
    return (!owner || owner == process) && other.overlaps({ts - kClockSlack, ts + kClockSlack});
  });
  if (life == nullptr) return {};
  builder_.at<&Thread::upid>(life->row) = process;
  if (std::exchange(builder_.at<&Thread::kernel_only>(life->row), 0) != 0) {
    program_threads_.add(tid, life->row, {.from = ts});
  }
  return life->row;
}

ThreadId Tracker::program_thread(ProcessId process, int64_t tid, Timestamp ts,
                                 bool may_have_ended) {
  const auto* life = program_threads_.find(tid, ts, [&](const auto& other) {
    return builder_[other.row].upid == process && (may_have_ended || ts < other.to);
  });
  if (life != nullptr) return life->row;
  const ThreadId thread = builder_.add_thread({process, tid});
  program_threads_.add(tid, thread, {.from = ts});
  return thread;
}

void Tracker::end_program_thread(ThreadId thread, Timestamp ts) {
  const auto is_it = [&](const auto& life) { return life.row == thread; };
  if (auto* life = program_threads_.find(*builder_[thread].tid, ts, is_it)) life->to = ts;
}

/// Takes the first announced row that may have lived between the same two births of its id as `ts`.
template <typename Row>
Id<Row> Tracker::adopt(Announced<Row>& announced, int64_t number, Timestamp ts) {
  Lifetime between;
  if (const auto births = births_.find(number); births != births_.end()) {
    const auto next = births->second.upper_bound(ts);
    if (next != births->second.end()) between.to = *next - kClockSlack - 1;
    if (next != births->second.begin()) between.from = *std::prev(next) - kClockSlack;
  }
  for (auto& waiting = announced[number]; !waiting.empty();) {
    const auto [row, seen] = waiting.front();
    if (seen && *seen > between.to) break;
    waiting.pop_front();
    if (!seen || *seen >= between.from) return row;
  }
  return {};
}

ThreadId Tracker::begin_thread(int64_t tid, Timestamp ts, Timestamp born) {
  if (const auto* last = threads_.latest(tid)) {
    const bool has_died = last->to != kMaxTimestamp;
    if (has_died) current_processes_.erase(tid);
    born = std::max({born, last->from, has_died ? last->to : born});
  }
  ThreadId thread = adopt(announced_threads_, tid, ts);
  if (!thread) thread = builder_.add_thread({.tid = tid, .kernel_only = true});
  threads_.add(tid, thread, {.from = born});
  return thread;
}

ThreadId Tracker::thread(int64_t tid, Timestamp ts) {
  const auto* last = threads_.latest(tid);
  return last != nullptr && last->to == kMaxTimestamp ? last->row : replace(tid, ts);
}

ThreadId Tracker::last_thread(int64_t tid, Timestamp ts) {
  const auto* last = threads_.latest(tid);
  return last != nullptr ? last->row : replace(tid, ts);
}

ThreadId Tracker::thread_at(int64_t tid, Timestamp ts) {
  const auto* life =
      threads_.find(tid, ts, [&](const auto& one) { return one.overlaps({ts, ts}); });
  return life != nullptr ? life->row : ThreadId();
}

ThreadId Tracker::replace(int64_t tid, Timestamp ts) {
  return begin_thread(tid, ts, kMinTimestamp);
}

ThreadId Tracker::add_child(int64_t tid, Timestamp ts, ThreadId parent) {
  release(tid, ts);
  current_processes_.erase(tid);
  const ThreadId child = begin_thread(tid, ts, ts);
  builder_.at<&Thread::start_ts>(child) = ts;
  builder_.at<&Thread::parent_utid>(child) = parent;
  return child;
}

void Tracker::release(int64_t tid, Timestamp ts) {
  if (auto* last = threads_.latest(tid)) last->to = std::min(last->to, ts);
}

ProcessId Tracker::process(int64_t pid, Timestamp ts) {
  ProcessId& current = current_processes_[pid];
  if (!current) current = adopt(announced_processes_, pid, ts);
  if (!current) current = builder_.add(Process{.pid = pid});
  return current;
}

ProcessId Tracker::process_started_at(const void* witness, int64_t pid, Timestamp start,
                                      StringId name) {
  const auto* life = processes_.find(pid, start, [&](const auto& other) {
    return std::abs(other.from - start) <= kLongestFork &&
           !witnessed_.contains({witness, other.row});
  });
  const ProcessId process = life != nullptr ? life->row : builder_.add(Process{pid, name});
  if (life == nullptr) processes_.add(pid, process, {.from = start});
  witnessed_.emplace(witness, process);
  return process;
}

void Tracker::rename(ThreadId thread, StringId name) {
  StringId& known = builder_.at<&Thread::name>(thread);
  if (name && name != known && !named_threads_.contains(thread)) known = name;
}

void Tracker::rename(ProcessId process, StringId name) {
  if (!has_own_name(process)) builder_.at<&Process::name>(process) = name;
}

}  // namespace weft
