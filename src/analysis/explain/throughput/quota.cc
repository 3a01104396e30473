#include "analysis/explain/throughput/quota.h"

#include <map>

#include "analysis/explain/activity.h"

namespace weft::explain {
namespace {

/// They may overlap.
std::vector<Quotas::Hold> holds_in(const Index& index, const ThreadState& wait) {
  const Quotas& quotas = index.machine.quotas;
  std::vector<Quotas::Hold> holds;
  for (Timestamp ts = wait.ts + wait.dur; ts > wait.ts; ts = holds.back().ts) {
    const std::optional<Quotas::Hold> hold = quotas.counted_hold(index.trace, wait, ts);
    if (!hold) break;
    holds.push_back(*hold);
  }
  const Id<ThreadState> before = index.states.at(wait.utid.index(), wait.ts).id;
  const bool was_cut_short =
      before && index.state_of(index.trace.thread_states[before]) == RunState::kRunning;
  const CpuId cpu = was_cut_short ? index.trace.thread_states[before].cpu : wait.cpu;
  const Id<Sched> left = was_cut_short ? index.sched.at(cpu.index(), wait.ts).id : Id<Sched>();
  if (const auto hold = quotas.inferred_hold(index, wait, cpu, left)) holds.push_back(*hold);
  return holds;
}

}  // namespace

std::optional<Resource> find_quota(const Index& index, ThreadId thread, const Spell& spell,
                                   const Coverage& watched) {
  const Interval bounds = spell.host_bounds;
  std::map<std::pair<StringId, bool>, Duration> by_quota;
  std::vector<Interval> held;
  bool is_counted = false;
  index.states.for_each_between(
      thread.index(), bounds.from, bounds.to, [&](Id<ThreadState> id, Timestamp, Timestamp) {
        const ThreadState wait = index.trace.thread_states[id];
        if (wait.dur < kLongWait || index.state_of(wait) != RunState::kRunnable) return;
        for (const Quotas::Hold& hold : holds_in(index, wait)) {
          held.push_back(Interval{hold.ts, hold.end}.clipped_to(bounds));
          by_quota[{hold.cgroup, hold.is_real_time}] += held.back().length();
          is_counted |= hold.is_counted;
        }
      });
  const Coverage all(std::move(held));
  Duration total = 0;
  for (const Interval hold : all.intervals()) total += watched.within(hold);
  if (total == 0) return std::nullopt;
  const auto [cgroup, is_real_time] =
      std::ranges::max_element(by_quota, {}, [](const auto& one) { return one.second; })->first;
  return Resource{.type = Resource::Type::kQuota,
                  .name = culprit_of(
                      index.trace,
                      {.kind = Kind::kQuota, .is_real_time = is_real_time, .culprit_name = cgroup}),
                  .members = 1,
                  .used = real(total) / real(watched.within(bounds)),
                  .is_inferred = !is_counted};
}

}  // namespace weft::explain
