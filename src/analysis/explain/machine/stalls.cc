#include "analysis/explain/machine/stalls.h"

#include <array>
#include <map>

#include "analysis/explain/index.h"
#include "analysis/explain/machine/phase.h"
#include "analysis/explain/thresholds.h"
#include "trace/machine_facts.h"

namespace weft::explain {
namespace {

/// Those of the rates that Linux can be built with: 1000, 300, 250 and 100 Hz.
constexpr std::array<Duration, 4> kTickPeriods = {1'000'000, 3'333'333, 4'000'000, 10'000'000};

struct Tick {
  StringId name;  // of its interrupt
  Duration period = 0;
  /// Where in each period it mostly comes.
  Duration phase = 0;

  /// The first that is surely due after `ts`.
  Timestamp due_after(Timestamp ts) const {
    const Timestamp from = ts + kLateTick;
    return from + place_in(period, Timestamp(phase - from.ns()));
  }
};

/// The times at which a CPU took each timer's interrupt while it was busy, and how long it was
/// busy.
struct BusyInterrupts {
  std::map<StringId, std::vector<Timestamp>> times;
  Duration busy = 0;
};

BusyInterrupts sample_interrupts(const Index& index, size_t cpu) {
  const Trace& trace = index.trace;
  BusyInterrupts sample;
  const auto interrupts = index.interrupts.all(cpu);
  auto next = interrupts.begin();
  size_t count = 0;
  for (const Id<Sched> id : index.sched.all(cpu)) {
    const Sched run = trace.sched[id];
    if (!run.utid) continue;
    Timestamp end = std::min(run.ts + run.dur, trace.end);
    for (; next != interrupts.end() && trace.interrupts[*next].ts < end; ++next) {
      const Interrupt row = trace.interrupts[*next];
      if (row.ts < run.ts || row.kind != InterruptKind::kHard) continue;
      if (!machine_facts::is_cpu_timer(trace.strings[row.name])) continue;
      sample.times[row.name].push_back(row.ts);
      if (++count == kMostInterruptsSampled) end = row.ts;
    }
    sample.busy += std::max<Duration>(end - std::max(run.ts, trace.start), 0);
    if (next == interrupts.end() || count == kMostInterruptsSampled) break;
  }
  return sample;
}

/// The place in the period at which `times` gather, if enough of them do to be the ticks.
std::optional<Duration> find_phase(std::span<const Timestamp> times, Duration period,
                                   Duration busy) {
  const double needed = std::max<double>(
      kFewestTicks, kLeastShareOnTime * static_cast<double>(busy) / static_cast<double>(period));
  if (static_cast<double>(times.size()) < needed) return std::nullopt;
  const Phase phase = commonest_phase(times, period, kTickJitter);
  // A flood of timers has some at every place.
  const double by_chance = static_cast<double>(times.size()) * static_cast<double>(kTickJitter) /
                           static_cast<double>(period);
  if (static_cast<double>(phase.count) - by_chance < needed) return std::nullopt;
  return phase.place;
}

/// Whether three ever come a period apart, with none between.
bool keeps_period(std::span<const Timestamp> times, Duration period) {
  const auto is_one_period = [&](size_t i) {
    return std::abs(times[i] - times[i - 1] - period) < kTickJitter;
  };
  for (size_t i = 2; i < times.size(); ++i) {
    if (is_one_period(i) && is_one_period(i - 1)) return true;
  }
  return false;
}

/// Ticks fit every multiple of their period too, so the shortest wins. But a program's own timer
/// can feign a short one, which shows when that timer rests.
std::optional<Tick> learn_tick(const Index& index, size_t cpu) {
  const BusyInterrupts sample = sample_interrupts(index, cpu);
  std::optional<Tick> tick;
  for (const Duration period : kTickPeriods) {
    for (const auto& [name, times] : sample.times) {
      if (tick && (name != tick->name || !keeps_period(times, period))) continue;
      if (const auto phase = find_phase(times, period, sample.busy)) tick = {name, period, *phase};
    }
  }
  return tick;
}

/// `late` is an interrupt of the tick's timer, and the one before it came at `previous`.
std::optional<CpuStalls::Stall> stall_before(const Index& index, const Tick& tick,
                                             const Interrupt& late, Timestamp previous) {
  const Trace& trace = index.trace;
  // What else was kept waiting may come first, so the time just before the tick shows nothing.
  const Timestamp overdue = late.ts - kLateTick;
  if (tick.due_after(previous) >= overdue) return std::nullopt;
  const Id<Sched> run = index.sched.at(late.cpu, overdue).id;
  if (!run || !trace.sched[run].utid) return std::nullopt;

  Timestamp alive = std::max({previous, trace.sched[run].ts, trace.start});
  const Timestamp due = tick.due_after(alive);
  for (const Id<Interrupt> id : std::views::reverse(index.interrupts.before(late.cpu, overdue))) {
    const Interrupt other = trace.interrupts[id];
    // It was running, and had no tick for another reason.
    if (other.ts > due + kLateTick) return std::nullopt;
    // A hard interrupt keeps the tick waiting for as long as it lasts.
    const bool blocks_tick = other.kind == InterruptKind::kHard && other.name != tick.name;
    alive = std::max(alive, blocks_tick ? other.ts + other.dur : other.ts);
    if (other.ts <= previous) break;
  }
  const Timestamp ts = std::max(due, alive);
  if (ts >= overdue || index.kernel_losses.overlaps(0, alive, late.ts)) return std::nullopt;
  return CpuStalls::Stall{alive, ts, late.ts, CpuId(late.cpu)};
}

}  // namespace

CpuStalls::CpuStalls(const Index& index, const MachineCounters& counters)
    : by_cpu_(index.cpu_count) {
  const std::vector<double> is_tickless = counters.highest_by_cpu(
      machine_facts::kCoreCategory, machine_facts::kTickless, index.cpu_count);
  for (size_t cpu = 0; cpu < index.cpu_count; ++cpu) {
    const std::optional<Tick> tick = is_tickless[cpu] > 0 ? std::nullopt : learn_tick(index, cpu);
    if (!tick) continue;
    MaybeTime previous;
    for (const Id<Interrupt> id : index.interrupts.all(cpu)) {
      const Interrupt row = index.trace.interrupts[id];
      if (row.name != tick->name) continue;
      if (const auto stall = previous ? stall_before(index, *tick, row, *previous) : std::nullopt)
        by_cpu_[cpu].push_back(*stall);
      previous = row.ts;
    }
    by_end_.insert(by_end_.end(), by_cpu_[cpu].begin(), by_cpu_[cpu].end());
  }
  std::ranges::stable_sort(by_end_, {}, &Stall::end);
}

const CpuStalls::Stall* CpuStalls::last_before(CpuId cpu, Timestamp ts) const {
  if (cpu.index() >= by_cpu_.size()) return nullptr;
  const std::vector<Stall>& stalls = by_cpu_[cpu.index()];
  const auto next = std::ranges::lower_bound(stalls, ts, {}, &Stall::earliest);
  return next == stalls.begin() ? nullptr : &*std::prev(next);
}

const CpuStalls::Stall* CpuStalls::ended_at(Timestamp ts) const {
  const auto found = std::ranges::lower_bound(by_end_, ts - kLateTick, {}, &Stall::end);
  return found != by_end_.end() && found->end <= ts + kLateTick ? &*found : nullptr;
}

}  // namespace weft::explain
