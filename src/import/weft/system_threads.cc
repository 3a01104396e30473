#include "import/weft/system_threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "format/system.h"

namespace weft {
namespace {

/// /proc gives a process's start in these.
constexpr Duration kStartTick = 10 * kMillisecond;
/// A fork may be held up between the two moments at which it is stamped.
constexpr Duration kLongestFork = kSecond;
/// More than the error of a program's clock.
constexpr Duration kClockSlack = 100 * kMicrosecond;

}  // namespace

void SystemThreads::set_pid_namespace(uint32_t pid_namespace) {
  if (std::exchange(knows_namespace_, true)) return;
  for (const auto& [identity, entry] : traced_) {
    const auto [pid, number] = identity;
    const ProcessId process = entry.first;
    // A program without /proc knows neither its namespace nor its start.
    if (!process || number == 0) continue;
    if (number >> 32 != pid_namespace) {
      unjoined_.insert(process);
      continue;
    }
    const Timestamp start(static_cast<uint32_t>(number) * kStartTick);
    processes_[static_cast<uint32_t>(pid)].push_back({process, start});
    named_by_program_.insert(process);
  }
}

void SystemThreads::report_unjoined() {
  if (unjoined_.empty()) return;
  builder_.count("process_not_joined", static_cast<int64_t>(unjoined_.size()));
  trace_.warnings.push_back(fmt::format(
      "{} ran in another pid namespace than the recorder, so the kernel's events are on other rows "
      "than its own; give its container --pid=host",
      trace_.strings[trace_.processes[*unjoined_.begin()].name]));
}

ProcessId SystemThreads::process(const void* source, uint32_t pid, Timestamp start, StringId name) {
  ProcessId& match = matches_[{source, pid, start}];
  if (match) return match;

  std::vector<ProcessLife>& lives = processes_[pid];
  const auto distance = [&](const ProcessLife& life) {
    return life.sources.contains(source) ? kMaxDuration : std::abs(life.start - start);
  };
  auto nearest = std::ranges::min_element(lives, {}, distance);
  if (nearest == lives.end() || distance(*nearest) > kLongestFork) {
    nearest = lives.insert(lives.end(), {trace_.processes.add({int64_t{pid}, name}), start});
  }
  nearest->sources.insert(source);
  return match = nearest->process;
}

ProcessId SystemThreads::sampled_process(const void* source, uint32_t pid, Timestamp start,
                                         StringId name) {
  const ProcessId id = process(source, pid, start, name);
  StringId& last_name = sampled_names_.try_emplace(id, name).first->second;
  if (std::exchange(last_name, name) != name && !named_by_program_.contains(id)) {
    trace_.processes.at<&Process::name>(id) = name;
  }
  return id;
}

void SystemThreads::describe(const void* source, Record& record) {
  const auto tid = static_cast<uint32_t>(record.word());
  const auto pid = static_cast<uint32_t>(record.word());
  const Timestamp start = record.time();
  const std::string_view name = record.text();
  const StringId process_name = builder_.text(record.text());
  ThreadId id = thread(tid);
  if (!id) return;

  if (pid != 0) {
    const ProcessId owner = process(source, pid, start, process_name);
    // Its predecessor died unseen.
    if (const ProcessId before = trace_.threads[id].upid; before && before != owner) {
      id = add_thread(tid);
    }
    trace_.threads.at<&Thread::upid>(id) = owner;
    if (tid == pid && !named_by_program_.contains(owner)) {
      trace_.processes.at<&Process::name>(owner) = process_name;
    }
    if (const ThreadId parent = trace_.threads[id].parent_utid; parent && tid == pid) {
      trace_.processes.at<&Process::parent_upid>(owner) = trace_.threads[parent].upid;
    }
  }
  if (!name.empty()) trace_.threads.at<&Thread::name>(id) = builder_.text(name);
}

ThreadId SystemThreads::thread(uint32_t tid) {
  if (tid == format::kIdleThread || tid >= format::kInterruptContext) return {};
  const std::vector<ThreadLife>& lives = threads_[tid];
  return !lives.empty() && lives.back().died == kLatestRecorded ? lives.back().thread
                                                                : add_thread(tid);
}

ThreadId SystemThreads::add_thread(uint32_t tid) {
  const ThreadId id = builder_.add_thread({.tid = int64_t{tid}, .kernel_only = true});
  threads_[tid].push_back({id});
  return id;
}

void SystemThreads::add_child(uint32_t tid, ThreadId parent, Timestamp ts) {
  bury(tid, ts);
  const ThreadId child = thread(tid);
  if (!child) return;
  trace_.threads.at<&Thread::start_ts>(child) = ts;
  trace_.threads.at<&Thread::parent_utid>(child) = parent;
}

void SystemThreads::bury(uint32_t tid, Timestamp ts) {
  std::vector<ThreadLife>& lives = threads_[tid];
  if (!lives.empty()) lives.back().died = std::min(lives.back().died, ts);
}

ProcessId SystemThreads::program_started_at(uint32_t pid, Timestamp start) const {
  for (auto entry = traced_.lower_bound({pid, 0});
       entry != traced_.end() && entry->first.first == pid; ++entry) {
    const Duration lag = start - Timestamp(static_cast<uint32_t>(entry->first.second) * kStartTick);
    if (lag >= 0 && lag <= kLongestFork) return entry->second.first;
  }
  return {};
}

ProcessId SystemThreads::forked_process(ProcessId founder, uint32_t pid, Timestamp ts,
                                        bool in_other_namespace) {
  ProcessId& child = forked_[{founder, pid, ts}];
  if (child) return child;
  if (!in_other_namespace) child = program_started_at(pid, ts);
  if (child) return child;

  if (in_other_namespace || unjoined_.contains(founder)) {
    unjoined_.insert(child = trace_.processes.add({int64_t{pid}}));
  } else {
    child = process(&forked_, pid, ts, {});
  }
  trace_.processes.at<&Process::name>(child) = trace_.processes[founder].name;
  trace_.processes.at<&Process::cmdline>(child) = trace_.processes[founder].cmdline;
  return child;
}

ThreadId SystemThreads::claim(ProcessId process, uint32_t tid, Timestamp ts) {
  const auto lives = threads_.find(tid);
  if (lives == threads_.end() || unjoined_.contains(process)) return {};
  // From the latest, since a thread records soon after its birth more often than as it dies.
  for (const ThreadLife& life : std::views::reverse(lives->second)) {
    const Thread thread = trace_.threads[life.thread];
    if (thread.upid && thread.upid != process) continue;
    if (ts + kClockSlack < thread.start_ts.value_or(kEarliestRecorded)) continue;
    if (ts - kClockSlack > life.died) return {};
    trace_.threads.at<&Thread::upid>(life.thread) = process;
    trace_.threads.at<&Thread::kernel_only>(life.thread) = 0;
    return life.thread;
  }
  return {};
}

}  // namespace weft
