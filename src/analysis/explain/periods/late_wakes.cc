#include "analysis/explain/periods/late_wakes.h"

#include "analysis/explain/path/cpus.h"
#include "trace/machine_facts.h"

namespace weft::explain {
namespace {

/// The two halves of a switch are recorded less than this apart.
constexpr Duration kLongestSwitch = 50 * kMicrosecond;
/// A timer's interrupt comes sooner than this after it is due, with its slack.
constexpr Duration kLatestTimer = 250 * kMicrosecond;

bool is_timer(const Trace& trace, const Interrupt& interrupt) {
  const std::string_view name = trace.strings[interrupt.name];
  return interrupt.kind == InterruptKind::kHard ? machine_facts::is_cpu_timer(name)
                                                : name.ends_with("TIMER");
}

/// The timer's interrupt in which the thread was woken, if it was.
std::optional<Interrupt> timer_of(const Index& index, const ThreadState& wake) {
  const Id<Interrupt> id = index.interrupts.at(wake.waker_cpu.index(), wake.ts).id;
  if (!id || wake.waker_utid || !is_timer(index.trace, index.trace.interrupts[id]))
    return std::nullopt;
  return index.trace.interrupts[id];
}

/// The run that gave way to this one.
std::optional<Sched> run_before(const Index& index, const ThreadState& run) {
  const Id<Sched> id = index.sched.at(run.cpu.index(), run.ts - kLongestSwitch).id;
  return id ? std::optional(index.trace.sched[id]) : std::nullopt;
}

/// With PREEMPT_RT, a thread of the kernel runs the timers of ordinary threads, and a hog can keep
/// that one waiting.
bool was_timer_thread_held(const Index& index, const Interrupt& timer, Timestamp due) {
  const Id<Sched> id = index.sched.at(timer.cpu, timer.ts + 1).id;
  if (timer.kind != InterruptKind::kSoft || !id) return false;
  const Sched run = index.trace.sched[id];
  const std::string_view name = name_of(index.trace, run.utid);
  if (!name.starts_with("ktimers/") && !name.starts_with("ksoftirqd/")) return false;
  const Id<ThreadState> wait = index.states.at(run.utid.index(), run.ts).id;
  return wait && index.state_of(index.trace.thread_states[wait]) == RunState::kRunnable &&
         index.trace.thread_states[wait].ts <= due + kLatestTimer;
}

/// A CPU that takes a timer's interrupt runs every timer that is due by then.
bool had_earlier_chance(const Index& index, const Interrupt& timer, Timestamp due) {
  for (const Id<Interrupt> id : std::views::reverse(index.interrupts.before(timer.cpu, timer.ts))) {
    const Interrupt other = index.trace.interrupts[id];
    if (other.ts < due + kLatestTimer) break;
    if (other.kind == timer.kind && is_timer(index.trace, other) &&
        other.ts < timer.ts - kLatestTimer)
      return true;
  }
  return false;
}

}  // namespace

rhythm::Held was_held(const Index& index, const CpuStalls& stalls, ThreadId thread,
                      const rhythm::Sleep& sleep, Timestamp due) {
  using enum rhythm::Held;
  const auto later = index.states.since(thread.index(), sleep.end);
  if (later.empty()) return kUnknown;
  const ThreadState wake = index.trace.thread_states[later.front()];
  if (!sleep.saw_wake) {
    // It is no chance if it ran just as another thread was done with the CPU.
    const std::optional<Sched> run = run_before(index, wake);
    const bool gave_up = run && run->utid && run->end_state &&
                         index.state_of({.state = run->end_state}) != RunState::kRunnable;
    return gave_up ? kYes : kUnknown;
  }
  const std::optional<Interrupt> timer = timer_of(index, wake);
  if (!timer) return kUnknown;
  if (was_timer_thread_held(index, *timer, due)) return kYes;
  if (had_earlier_chance(index, *timer, due)) return kNo;
  const CpuStalls::Stall* const stall = stalls.ended_at(wake.ts);
  return stall != nullptr && stall->cpu == wake.waker_cpu ? kYes : kUnknown;
}

bool add_late_wake(Trail& trail, Timestamp from, const ThreadState& sleep) {
  const Index& index = trail.index;
  const Unit unit = index.units[trail.unit];
  if (index.units.source != UnitSource::kWakeUps || sleep.utid != unit.begin_thread ||
      sleep.ts > unit.ts)
    return false;
  const std::optional<ThreadState> wake = index.states.after(sleep);
  if (!wake) return false;
  const bool saw_wake = index.state_of(*wake) == RunState::kRunnable;
  if (saw_wake ? !timer_of(index, *wake) : !run_before(index, *wake)) return false;

  // It is as if the thread had been runnable, at the CPU that was to run its timer.
  add_unseen_wait_for_cpu(trail, from,
                          {.ts = unit.ts,
                           .dur = wake->ts - unit.ts,
                           .utid = sleep.utid,
                           .cpu = saw_wake ? wake->waker_cpu : wake->cpu});
  return true;
}

}  // namespace weft::explain
