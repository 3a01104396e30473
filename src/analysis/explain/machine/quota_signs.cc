#include "analysis/explain/machine/quota_signs.h"

#include "analysis/explain/index.h"
#include "analysis/explain/machine/phase.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

std::vector<bool> find_threads_that_left_to_idle(const Index& index) {
  const Trace& trace = index.trace;
  std::vector<bool> found(trace.threads.size());
  std::vector<Sched> last(index.cpu_count);
  for (const Sched row : trace.sched.rows()) {
    if (row.cpu >= last.size()) continue;
    const Sched before = std::exchange(last[row.cpu], row);
    if (!row.utid && before.utid && before.ts + before.dur == row.ts &&
        index.state_of({.state = before.end_state}) == RunState::kRunnable) {
      found[before.utid.index()] = true;
    }
  }
  return found;
}

/// Whether one thread, of no higher priority, had the CPU both early and late in a long wait.
bool is_unfair(const Index& index, const ThreadState& wait) {
  if (wait.dur < kUnfairWait || index.state_of(wait) != RunState::kRunnable) return false;
  const auto run_after = [&](Duration time) {
    const Id<Sched> id = index.sched.at(wait.cpu.index(), wait.ts + time).id;
    return id ? index.trace.sched[id] : Sched();
  };
  const Sched rival = run_after(wait.dur / 4);
  const Sched own = run_after(wait.dur + 1);
  return rival.utid && rival.utid == run_after(wait.dur - wait.dur / 4).utid && own.priority &&
         rival.priority && *rival.priority >= *own.priority;
}

}  // namespace

QuotaSigns::QuotaSigns(const Index& index)
    : has_left_to_idle_(find_threads_that_left_to_idle(index)) {
  std::map<ThreadId, std::vector<Timestamp>> ends;
  for (const ThreadState row : index.trace.thread_states.rows()) {
    if (is_unfair(index, row)) ends[row.utid].push_back(row.ts + row.dur);
  }
  for (const auto& [thread, times] : ends) {
    const Phase phase = commonest_phase(times, kUsualQuotaPeriod, kReleaseSpread);
    if (phase.count >= kFewestReleases && 4 * phase.count >= 3 * times.size())
      release_places_[thread] = phase.place;
  }
}

bool QuotaSigns::ends_with_period(const ThreadState& wait) const {
  if (wait.dur < kUnfairWait) return false;
  const auto release = release_places_.find(wait.utid);
  if (release == release_places_.end()) return false;
  const Timestamp end = wait.ts + wait.dur;
  return place_in(kUsualQuotaPeriod, end - release->second + kReleaseSpread) <= 2 * kReleaseSpread;
}

MaybeTime QuotaSigns::held_until(const Index& index, const ThreadState& wait, CpuId cpu,
                                 Id<Sched> left, bool only_sure_signs) const {
  const Trace& trace = index.trace;
  const Timestamp end = wait.ts + wait.dur;
  if (wait.utid.index() >= has_left_to_idle_.size()) return {};
  if (!only_sure_signs && ends_with_period(wait)) return end;

  if (left) cpu = CpuId(trace.sched[left].cpu);
  const Id<Sched> first = index.sched.at(cpu.index(), wait.ts + 1).id;
  const bool left_to_idle = left && first && !trace.sched[first].utid;
  // Otherwise it may have been moved to another CPU, or this one may have been slow to wake.
  const bool may_be_held =
      (left && wait.cpu == cpu) || (!only_sure_signs && has_left_to_idle_[wait.utid.index()]);
  if (!left_to_idle && (!may_be_held || wait.dur < kLongestIdleWait)) return {};

  // For as long as the CPU still goes idle, those that run on it are not in the thread's way.
  Timestamp idle_until = wait.ts;
  Duration idle = 0;
  const auto runs = index.sched.since(cpu.index(), first ? trace.sched[first].ts : wait.ts);
  for (const Id<Sched> id : runs | std::views::take(kMostRunsSearched)) {
    const Sched run = trace.sched[id];
    if (run.ts >= end) break;
    if (run.utid) continue;
    idle_until = std::min(run.ts + run.dur, end);
    idle += idle_until - std::max(run.ts, wait.ts);
  }
  return left_to_idle || idle >= kLongestIdleWait ? MaybeTime(idle_until) : MaybeTime();
}

}  // namespace weft::explain
