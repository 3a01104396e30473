#include "analysis/explain/machine/cores.h"

#include <map>
#include <numeric>

#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"
#include "trace/machine_facts.h"

namespace weft::explain {
namespace {

bool has_any(std::span<const double> figures) {
  return std::ranges::any_of(figures, [](double figure) { return figure > 0; });
}

bool are_alike(std::span<const double> figures) {
  return std::ranges::adjacent_find(figures, std::not_equal_to()) == figures.end();
}

}  // namespace

Cores::Cores(const Index& index, const MachineCounters& counters) {
  using namespace machine_facts;
  const Trace& trace = index.trace;
  const StringId category = trace.strings.find(kFrequencyCategory);
  frequencies_ = Timeline(trace.counters, category ? index.cpu_count : 0, [&](const Counter& row) {
    const Track track = trace.tracks[row.track_id];
    return track.category == category ? track.cpu.index() : SIZE_MAX;
  });

  std::vector<double> strengths =
      counters.highest_by_cpu(kCoreCategory, kCapacity, index.cpu_count);
  has_capacities_ = !are_alike(strengths);
  if (!has_capacities_) {
    const bool is_stated = has_any(strengths);
    strengths = counters.highest_by_cpu(kCoreCategory, kTopFrequency, index.cpu_count);
    are_kinds_guessed = !is_stated && !has_any(strengths);
  }
  if (are_kinds_guessed)
    strengths = counters.highest_by_cpu(kFrequencyCategory, "", index.cpu_count);
  sort_into_kinds(strengths);
  if (!frequencies_.empty()) learn_usual_frequencies(index);
  if (kinds_.size() > 1) learn_usual_kinds(index);
}

void Cores::sort_into_kinds(std::span<const double> strengths) {
  std::vector<size_t> cpus(strengths.size());
  std::iota(cpus.begin(), cpus.end(), 0);
  std::ranges::sort(cpus, std::greater(), [&](size_t cpu) { return strengths[cpu]; });
  kind_of_cpu_.resize(cpus.size());
  for (const size_t cpu : cpus) {
    if (kinds_.empty() || strengths[cpu] < kWeakerKindBelow * kinds_.back().strength)
      kinds_.push_back({strengths[cpu]});
    kind_of_cpu_[cpu] = kinds_.size() - 1;
  }
}

void Cores::learn_usual_frequencies(const Index& index) {
  std::vector<std::vector<double>> seen(kinds_.size());
  const Table<Turn>& turns = index.units.turns;
  for (size_t i = 0; i < turns.size(); i += 1 + turns.size() / kTurnsSampled) {
    const Turn turn = turns[TurnId(i)];
    const Id<ThreadState> state = index.states.at(turn.thread.index(), turn.ts + 1).id;
    const size_t cpu = state ? index.trace.thread_states[state].cpu.index() : SIZE_MAX;
    const auto samples = frequencies_.before(cpu, turn.ts + 1);
    if (samples.empty()) continue;
    seen[kind_of_cpu_[cpu]].push_back(value_of(index.trace.counters[samples.back()]));
  }
  for (size_t kind = 0; kind < kinds_.size(); ++kind) {
    if (!seen[kind].empty()) kinds_[kind].usual_frequency = percentile(std::span(seen[kind]), 50);
  }
}

/// It goes by work and not by time, since the same work takes longer on a weak core.
void Cores::learn_usual_kinds(const Index& index) {
  std::map<std::pair<uint32_t, size_t>, double> work;  // by role and kind
  for (const Sched row : index.trace.sched.rows()) {
    if (!row.utid || row.cpu >= kind_of_cpu_.size()) continue;
    const size_t kind = kind_of_cpu_[row.cpu];
    work[{index.role_of(row.utid), kind}] += static_cast<double>(row.dur) * speed_of(kind, 0);
  }
  if (work.empty()) return;
  usual_kinds_.resize(work.rbegin()->first.first + 1);
  std::vector<double> most(usual_kinds_.size());
  for (const auto& [key, amount] : work) {
    const auto [role, kind] = key;
    if (amount <= most[role]) continue;
    most[role] = amount;
    usual_kinds_[role] = kind;
  }
}

double Cores::speed_of(size_t kind, size_t stronger_kind) const {
  const double ratio = kinds_[kind].strength / kinds_[stronger_kind].strength;
  return has_capacities_ || kind == stronger_kind ? ratio : ratio * kLeastWorkPerCycle;
}

double Cores::share_lost_to_kind(uint32_t role, CpuId cpu) const {
  if (role >= usual_kinds_.size() || cpu.index() >= kind_of_cpu_.size()) return 0;
  const size_t kind = kind_of_cpu_[cpu.index()];
  const bool is_weaker = kind > usual_kinds_[role] && kinds_[kind].strength > 0;
  return is_weaker ? 1 - speed_of(kind, usual_kinds_[role]) : 0;
}

Duration Cores::time_lost_to_clock(const Trace& trace, CpuId cpu, Timestamp from,
                                   Timestamp to) const {
  if (frequencies_.empty() || cpu.index() >= kind_of_cpu_.size()) return 0;
  const double usual = kinds_[kind_of_cpu_[cpu.index()]].usual_frequency;
  if (usual <= 0) return 0;
  double lost = 0;
  for (const Id<Counter> id : std::views::reverse(frequencies_.before(cpu.index(), to))) {
    const Timestamp since = std::max(from, trace.counters[id].ts);
    const double speed = value_of(trace.counters[id]) / usual;
    if (speed > 0 && speed < kThrottledBelow) lost += static_cast<double>(to - since) * (1 - speed);
    to = since;
    if (to == from) break;
  }
  return static_cast<Duration>(lost);
}

}  // namespace weft::explain
