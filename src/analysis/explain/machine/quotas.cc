#include "analysis/explain/machine/quotas.h"

#include <map>

#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"
#include "trace/machine_facts.h"

namespace weft::explain {
namespace {

/// The kernel numbers real-time priorities below this.
constexpr int64_t kFirstOrdinaryPriority = 100;

struct Wait {
  Timestamp ts;
  Timestamp end;

  Duration length() const { return end - ts; }
};

/// Between two samples, a cgroup's time throttled grew by `throttled`. So at some moment between
/// them its threads were let go, all at once, and those that had waited longest were the ones held.
/// That happens at most once in a period. Adds a hold for each such moment.
void add_releases(std::vector<Wait> waits, Duration throttled, Duration period,
                  std::vector<Quotas::Hold>& holds) {
  for (size_t count = 0; count < kMostWaitsKept && throttled > 0 && !waits.empty(); ++count) {
    const Wait longest = std::ranges::max(waits, {}, &Wait::length);
    // The first of them to run again marks the moment. The others queued for a CPU after it.
    Timestamp release = longest.end;
    for (const Wait& wait : waits) {
      if (2 * wait.length() >= longest.length() && wait.end > longest.ts + longest.length() / 2)
        release = std::min(release, wait.end);
    }
    const Duration held = std::min(throttled, release - longest.ts);
    holds.push_back({release - held, release});
    throttled -= held;
    std::erase_if(waits, [&](const Wait& wait) {
      return (wait.ts < release && wait.end >= release) ||
             std::abs(wait.end - release) < period - period / 4;
    });
  }
}

/// `waits` are those of the cgroup's threads, in order of time.
std::vector<Quotas::Hold> find_holds(const Trace& trace, std::span<const Id<Counter>> samples,
                                     std::span<const Wait> waits, Duration period) {
  std::vector<Quotas::Hold> holds;
  std::vector<Wait> open;
  auto next = waits.begin();
  for (size_t i = 1; i < samples.size(); ++i) {
    const Counter before = trace.counters[samples[i - 1]];
    const Counter after = trace.counters[samples[i]];
    const double growth = value_of(after) - value_of(before);
    if (!(growth > 0)) continue;
    std::erase_if(open, [&](const Wait& wait) { return wait.end <= before.ts; });
    open.resize(std::min(open.size(), kMostWaitsKept));
    for (; next != waits.end() && next->ts < after.ts; ++next) {
      if (next->end > before.ts) open.push_back(*next);
    }
    std::vector<Wait> until_sample = open;
    for (Wait& wait : until_sample) wait.end = std::min(wait.end, after.ts);
    add_releases(std::move(until_sample),
                 static_cast<Duration>(std::min(growth, static_cast<double>(kMaxDuration))), period,
                 holds);
  }
  std::ranges::sort(holds, {}, &Quotas::Hold::end);
  for (size_t i = 1; i < holds.size(); ++i) holds[i].ts = std::max(holds[i].ts, holds[i - 1].end);
  return holds;
}

}  // namespace

Quotas::Quotas(const Index& index, const MachineCounters& counters) : signs_(index) {
  using namespace machine_facts;
  const Trace& trace = index.trace;
  std::map<std::string_view, size_t> numbers;
  const auto number_of = [&](TrackId track) {
    const StringId name = trace.tracks[track].name;
    const auto [entry, is_new] =
        numbers.try_emplace(cgroup_of(trace.strings[name]), numbers.size());
    if (is_new) cgroups_.push_back({name});
    return entry->second;
  };
  const std::vector<TrackId> members = counters.tracks(kCgroupCategory, kQuota);
  if (members.empty()) return;
  cgroups_of_process_ = Buckets<size_t>(trace.processes.size(), [&](auto add) {
    for (const TrackId track : members) add(trace.tracks[track].upid.index(), number_of(track));
  });

  std::map<size_t, Duration> periods;
  for (const TrackId track : counters.tracks(kCgroupCategory, kPeriod)) {
    if (counters.samples(track).empty()) continue;
    const Number period = trace.counters[counters.samples(track).front()].value;
    if (const auto* ns = std::get_if<int64_t>(&period); ns != nullptr && *ns > 0)
      periods[number_of(track)] = *ns;
  }
  std::map<size_t, std::vector<Wait>> waits;
  for (const ThreadState row : trace.thread_states.rows()) {
    if (index.state_of(row) != RunState::kRunnable || row.dur <= 0) continue;
    for (const size_t cgroup : cgroups_of(trace, row.utid))
      waits[cgroup].push_back({row.ts, row.ts + row.dur});
  }
  for (const TrackId track : counters.tracks(kCgroupCategory, kThrottled)) {
    const size_t number = number_of(track);
    cgroups_[number].holds =
        find_holds(trace, counters.samples(track), std::exchange(waits[number], {}),
                   periods.emplace(number, kUsualQuotaPeriod).first->second);
  }
}

std::span<const size_t> Quotas::cgroups_of(const Trace& trace, ThreadId thread) const {
  if (!thread) return {};
  const std::span<const size_t> all = cgroups_of_process_[trace.threads[thread].upid.index()];
  return all.first(std::min(all.size(), kDeepestCgroups));
}

std::optional<Quotas::Hold> Quotas::counted_hold(const Trace& trace, const ThreadState& wait,
                                                 Timestamp ts) const {
  std::optional<Hold> last;
  for (const size_t number : cgroups_of(trace, wait.utid)) {
    const std::vector<Hold>& holds = cgroups_[number].holds;
    auto next = std::ranges::lower_bound(holds, ts, {}, &Hold::ts);
    // A thread that ran before the release was not held.
    if (next != holds.begin() && std::prev(next)->end > wait.ts + wait.dur) --next;
    if (next == holds.begin()) continue;
    const Hold& hold = *std::prev(next);
    if (hold.end > (last ? last->end : wait.ts))
      last = {std::max(hold.ts, wait.ts), hold.end, cgroups_[number].name, true};
  }
  return last;
}

std::optional<Quotas::Hold> Quotas::inferred_hold(const Index& index, const ThreadState& wait,
                                                  CpuId cpu, Id<Sched> left) const {
  const Trace& trace = index.trace;
  const std::span<const size_t> cgroups = cgroups_of(trace, wait.utid);
  const MaybeTime end = signs_.held_until(index, wait, cpu, left, !cgroups.empty());
  if (!end) return std::nullopt;
  Hold hold{wait.ts, *end};
  if (const std::optional<Hold> counted = counted_hold(trace, wait, wait.ts + wait.dur)) {
    hold.cgroup = counted->cgroup;
    hold.is_counted = true;
  } else if (left && trace.sched[left].priority.value_or(INT64_MAX) < kFirstOrdinaryPriority) {
    hold.is_real_time = true;
  } else if (cgroups.size() == 1) {
    hold.cgroup = cgroups_[cgroups.front()].name;
  }
  return hold;
}

}  // namespace weft::explain
