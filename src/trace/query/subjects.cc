#include "trace/query/subjects.h"

#include <algorithm>

#include "trace/machine_facts.h"
#include "trace/query/thread_states.h"
#include "trace/query/totals.h"

namespace weft {
namespace {

/// What it may take a launcher to start up and to end, even on a slow board.
constexpr Duration kLauncherOverhead = 100 * kMillisecond;

struct SubjectWork {
  size_t threads = 0;
  Duration running = 0;
  Duration life = 0;
  bool has_children = false;
  Duration lives_of_children = 0;

  /// It has one thread, which hardly ran, and was mostly waiting for its children.
  bool is_launcher() const {
    return has_children && threads <= 1 && running < kLauncherOverhead &&
           life - lives_of_children < std::max(kLauncherOverhead, life / 2);
  }
  /// Running says more than merely lasting.
  auto rank() const { return std::pair(!is_launcher(), saturating_add(running, life / 10)); }
};

std::vector<SubjectWork> measure_work(const Trace& trace) {
  const std::vector<StateTimes> times = time_in_states(trace);
  std::vector<SubjectWork> work(trace.processes.size());
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    if (!thread.upid) continue;
    SubjectWork& own = work[thread.upid.index()];
    ++own.threads;
    own.running = saturating_add(own.running, times[id.index()][RunState::kRunning]);
    own.life = std::max(own.life, thread.end_ts.value_or(trace.end) -
                                      std::max(thread.start_ts.value_or(trace.start), trace.start));
  }
  for (const ProcessId id : trace.processes.ids()) {
    SubjectWork& own = work[id.index()];
    // It slept throughout.
    if (own.threads == 0) own.life = trace.end - trace.start;
    const ProcessId parent = trace.processes[id].parent_upid;
    if (!parent) continue;
    SubjectWork& parents = work[parent.index()];
    parents.has_children = true;
    parents.lives_of_children = saturating_add(parents.lives_of_children, own.life);
  }
  return work;
}

}  // namespace

std::vector<bool> find_subjects(const Trace& trace) {
  std::vector<std::vector<ProcessId>> children(trace.processes.size());
  for (const ProcessId id : trace.processes.ids()) {
    if (const ProcessId parent = trace.processes[id].parent_upid)
      children[parent.index()].push_back(id);
  }
  std::vector<bool> tracers(trace.processes.size());
  std::vector<ProcessId> pending;
  for (const Metadata fact : trace.metadata.rows()) {
    if (!fact.upid) continue;
    const std::string_view key = trace.strings[fact.name];
    if (key == machine_facts::kAttachedKey || key == kSubjectKey) pending.push_back(fact.upid);
    if (key != machine_facts::kTracerKey) continue;
    tracers[fact.upid.index()] = true;
    std::ranges::copy(children[fact.upid.index()], std::back_inserter(pending));
  }
  std::vector<bool> subjects(trace.processes.size());
  while (!pending.empty()) {
    const size_t process = pending.back().index();
    pending.pop_back();
    if (subjects[process] || tracers[process]) continue;
    subjects[process] = true;
    std::ranges::copy(children[process], std::back_inserter(pending));
  }
  return subjects;
}

ProcessId find_main_subject(const Trace& trace) {
  const std::vector<bool> subjects = find_subjects(trace);
  const std::vector<SubjectWork> work = measure_work(trace);
  for (const Metadata fact : trace.metadata.rows()) {
    if (fact.upid && trace.strings[fact.name] == machine_facts::kAttachedKey &&
        !work[fact.upid.index()].is_launcher()) {
      return fact.upid;
    }
  }
  ProcessId best;
  for (const ProcessId id : trace.processes.ids()) {
    if (subjects[id.index()] && (!best || work[id.index()].rank() > work[best.index()].rank()))
      best = id;
  }
  return best;
}

}  // namespace weft
