#include "analysis/explain/path/cpus.h"

namespace weft::explain {
namespace {

/// The scheduler's own count differs from the time between switches by less than this.
constexpr Duration kLeastSteal = 50 * kMicrosecond;
/// A shorter wait for a CPU is no more than a wake-up takes.
constexpr Duration kLongWait = 200 * kMicrosecond;
constexpr double kThrottledBelow = 0.97;

void suspect_steal(Trail& trail, CpuId cpu) {
  const Step step = trail.last();
  const Id<Sched> id = trail.index.sched.at(cpu.index(), step.ts + step.dur).id;
  if (!id) return;
  const Sched row = trail.index.trace.sched[id];
  const Duration stolen = row.dur - row.charged_ns.value_or(row.dur);
  if (stolen < kLeastSteal) return;
  trail.suspect({step.ts,
                 std::min(stolen, step.dur),
                 {.kind = Kind::kSteal,
                  .thread = step.activity.thread,
                  .slice = step.activity.slice,
                  .cpu = cpu}});
}

void suspect_throttling(Trail& trail, CpuId cpu) {
  const Index& index = trail.index;
  if (index.machine.usual_frequency <= 0) return;
  const Step step = trail.last();
  double lost = 0;
  Timestamp to = step.ts + step.dur;
  for (const Id<Counter> id :
       std::views::reverse(index.machine.frequencies.before(cpu.index(), to))) {
    const Timestamp from = std::max(step.ts, index.trace.counters[id].ts);
    const double speed = value_of(index.trace.counters[id]) / index.machine.usual_frequency;
    if (speed > 0 && speed < kThrottledBelow) lost += static_cast<double>(to - from) * (1 - speed);
    to = from;
    if (to == step.ts) break;
  }
  trail.suspect({step.ts,
                 static_cast<Duration>(lost),
                 {.kind = Kind::kThrottled,
                  .thread = step.activity.thread,
                  .slice = step.activity.slice,
                  .cpu = cpu}});
}

/// Adds the interrupt that `cpu` is handling, if there is one. Otherwise returns the end of the
/// last.
std::optional<Timestamp> add_interrupt(Trail& trail, Timestamp from, CpuId cpu, ThreadId thread) {
  const Index& index = trail.index;
  const auto handler = index.interrupts.at(cpu.index(), trail.now());
  from = std::max(from, handler.from);
  if (!handler.id) return from;
  trail.add(from, {.kind = Kind::kInterrupt,
                   .thread = thread,
                   .slice = index.slice_at(thread, trail.now()).id,
                   .cpu = cpu,
                   .culprit_name = index.trace.interrupts[handler.id].name});
  return std::nullopt;
}

/// One step, which ends early at the edge of a slice.
void add_slice(Trail& trail, Timestamp from, Activity activity) {
  const Index& index = trail.index;
  const Trace& trace = index.trace;
  const auto slice = index.slice_at(activity.thread, trail.now());
  from = std::max(from, slice.from);

  if (!index.thread_losses.empty()) {
    // A scope that began in a gap is missing, and one that ended in it goes on.
    if ((slice.id && trace.slices[slice.id].incomplete) ||
        index.thread_losses.overlaps(activity.thread.index(), slice.from, trail.now()) ||
        index.thread_losses.overlaps(trace.threads.size(), slice.from, trail.now())) {
      return trail.add_unknown(from, Doubt::kLostEvents, activity.thread);
    }
  }
  if (!slice.id) {
    if (activity.kind == Kind::kSlice) {
      return trail.add_unknown(from, Doubt::kMissingData, activity.thread);
    }
    activity.culprit_thread = activity.thread;
    return trail.add(from, activity);
  }
  activity.slice = slice.id;
  activity.culprit_name = trace.slices[slice.id].name;
  activity.task = trace.slices[slice.id].task_id;
  if (activity.task && trace.tasks[activity.task].start_ts) {
    const bool is_copy = trace.tasks[activity.task].kind == TaskKind::kTransfer;
    activity.kind = is_copy ? Kind::kTransfer : Kind::kDevice;
  }
  trail.add(from, activity);
}

/// How well a wait fits `cpu`: not at all while it was idle, and best while an outsider held it.
Duration weigh_as_scene(const Index& index, CpuId cpu, Timestamp from, Timestamp to) {
  Duration weight = 0;
  const auto add = [&](const Sched& row) {
    const Duration held = std::min(to, row.ts + row.dur) - std::max(from, row.ts);
    if (row.utid && held > 0) weight += index.is_in_pipeline(row.utid) ? held / 2 : held;
  };
  for (Timestamp now = to; now > from;) {
    const auto row = index.sched.at(cpu.index(), now);
    if (row.id) add(index.trace.sched[row.id]);
    now = row.from;
  }
  if (from >= index.trace.start && to <= index.trace.end) return weight;
  for (const Sched row : index.trace.outside.sched.rows()) {
    if (row.cpu == cpu.index()) add(row);
  }
  return weight;
}

/// The trace tells where a thread ran next. It may have waited where it ran before, and been moved.
CpuId cpu_waited_for(const Index& index, const ThreadState& state) {
  const auto earlier = index.states.before(state.utid.index(), state.ts);
  CpuId last;
  bool was_preempted = false;
  for (const Id<ThreadState> id : std::views::reverse(earlier) | std::views::take(3)) {
    const ThreadState row = index.trace.thread_states[id];
    if (index.state_of(row) != RunState::kRunning) continue;
    last = row.cpu;
    was_preempted = row.ts + row.dur == state.ts;
    break;
  }
  // A window has cut off its last run.
  if (!last && earlier.size() < 3) {
    for (const Sched row : index.trace.outside.sched.rows()) {
      if (row.utid != state.utid || row.ts >= state.ts) continue;
      last = CpuId(row.cpu);
      was_preempted = row.ts + row.dur == state.ts;
    }
  }
  if (!last || last == state.cpu) return state.cpu;
  if (!state.cpu || (was_preempted && !index.sees_all_threads)) return last;
  if (state.dur < kLongWait) return was_preempted ? last : state.cpu;

  const Duration there = weigh_as_scene(index, last, state.ts, state.ts + state.dur);
  const Duration next = weigh_as_scene(index, state.cpu, state.ts, state.ts + state.dur);
  return there > next || (was_preempted && there == next) ? last : state.cpu;
}

/// The pipeline's threads get in each other's way when an outsider leaves them too few CPUs.
void suspect_crowding(Trail& trail, ThreadId thread, CpuId cpu) {
  const Index& index = trail.index;
  const Step step = trail.last();
  if (step.dur < kLongWait / 4) return;
  Step crowding;
  for (size_t other = 0; other < index.cpu_count; ++other) {
    if (other == cpu.index() || !index.has_run_on(thread, other)) continue;
    const Id<Sched> id = index.sched.at(other, step.ts + (step.dur + 1) / 2).id;
    const Sched row = id ? index.trace.sched[id] : Sched();
    if (!row.utid) return;
    const Timestamp from = std::max(row.ts, step.ts);
    const Duration overlap = std::min(row.ts + row.dur, step.ts + step.dur) - from;
    if (index.is_in_pipeline(row.utid) || overlap <= crowding.dur) continue;
    crowding = {from,
                overlap,
                {.kind = Kind::kPreempted,
                 .thread = thread,
                 .slice = index.slice_at(thread, step.ts + step.dur).id,
                 .cpu = CpuId(other),
                 .culprit_thread = row.utid}};
  }
  trail.suspect(crowding);
}

void add_holder(Trail& trail, Timestamp from, CpuId cpu, ThreadId thread, ThreadId holder) {
  const Index& index = trail.index;
  const auto turn = index.turns.at(holder.index(), trail.now());
  from = std::max(from, turn.from);
  UnitId served = turn.id ? index.units.turns[turn.id].unit : UnitId();
  if (served == trail.unit) {
    // The frame needs that work as well, in whichever order the two are done.
    add_slice(trail, from, {.kind = Kind::kCompute, .is_own = true, .thread = holder, .cpu = cpu});
  } else {
    if (const auto scope =
            index.thread_task_scopes.at(index.track_of(holder).index(), trail.now()).id) {
      const auto frames = index.units.of_task[index.trace.task_scopes[scope].task_id.index()];
      if (!frames.empty()) served = frames.front();
    }
    trail.add(from, {.kind = Kind::kPreempted,
                     .thread = thread,
                     .slice = index.slice_at(thread, trail.now()).id,
                     .cpu = cpu,
                     .culprit_thread = holder});
    // Frames get in each other's way when one of them is late: that one, or the one before this.
    const Unit unit = index.units[trail.unit];
    if (served && index.units[served].stream == unit.stream) {
      const UnitId ahead = served < trail.unit ? served : unit.previous;
      if (index.is_ahead(ahead, trail.unit) && index.units[ahead].end() > unit.ts)
        trail.suspect_frame(ahead);
    }
  }
  if (index.is_in_pipeline(holder)) suspect_crowding(trail, thread, cpu);
}

}  // namespace

void add_slices(Trail& trail, Timestamp from, Activity activity) {
  while (trail.now() > from) add_slice(trail, from, activity);
}

void add_running(Trail& trail, Timestamp from, CpuId cpu, const Activity& activity) {
  Activity on_cpu = activity;
  on_cpu.cpu = cpu;
  while (trail.now() > from) {
    const std::optional<Timestamp> since = add_interrupt(trail, from, cpu, activity.thread);
    if (!since) continue;
    add_slice(trail, *since, on_cpu);
    suspect_steal(trail, cpu);
    suspect_throttling(trail, cpu);
  }
}

void add_wait_for_cpu(Trail& trail, Timestamp from, const ThreadState& state) {
  const Index& index = trail.index;
  const ThreadId thread = state.utid;
  const CpuId cpu = cpu_waited_for(index, state);
  while (trail.now() > from) {
    const std::optional<Timestamp> uninterrupted = add_interrupt(trail, from, cpu, thread);
    if (!uninterrupted) continue;
    const auto row = index.sched.at(cpu.index(), trail.now());
    const Timestamp since = std::max(*uninterrupted, row.from);
    if (const ThreadId holder = row.id ? index.trace.sched[row.id].utid : ThreadId()) {
      add_holder(trail, since, cpu, thread, holder);
    } else if (!row.id && index.sees_all_threads) {
      trail.add_unknown(since, Doubt::kMissingData, thread);
    } else {
      trail.add(since, {.kind = row.id ? Kind::kWakeup : Kind::kPreempted,
                        .thread = thread,
                        .slice = index.slice_at(thread, trail.now()).id,
                        .cpu = cpu});
    }
  }
}

void suspect_unseen_wait(Trail& trail, const ThreadState& sleep) {
  const Index& index = trail.index;
  const std::optional<ThreadState> next =
      index.sees_all_threads ? std::nullopt : index.states.after(sleep);
  if (!next || index.state_of(sleep) != RunState::kAsleep) return;
  const Step step = trail.last();
  const Timestamp from = std::max(step.ts, sleep.ts);
  for (Timestamp to = next->ts; to > from;) {
    const auto row = index.sched.at(next->cpu.index(), to);
    // The two halves of a switch are a moment apart. After a longer gap, the CPU was free.
    if (!row.id && row.from < to - kLongWait / 4) return;
    const ThreadId holder = row.id ? index.trace.sched[row.id].utid : ThreadId();
    const Timestamp since = std::max(from, row.from);
    if (holder && !index.is_in_pipeline(holder)) {
      trail.suspect({since,
                     std::min(to, step.ts + step.dur) - since,
                     {.kind = Kind::kPreempted,
                      .thread = sleep.utid,
                      .cpu = next->cpu,
                      .culprit_thread = holder}});
    }
    to = since;
  }
}

void suspect_starved(Trail& trail, std::span<const ThreadId> threads) {
  const Index& index = trail.index;
  const Step step = trail.last();
  if (step.dur < kLongWait) return;
  Trail aside(index, trail.waiters);
  for (const ThreadId thread : threads) {
    for (Timestamp to = step.ts + step.dur; to > step.ts;) {
      const auto state = index.states.at(thread.index(), to);
      const Timestamp from = std::max(step.ts, state.from);
      aside.restart(trail.unit, to);
      to = from;
      if (!state.id) continue;
      const ThreadState row = index.trace.thread_states[state.id];
      suspect_unseen_wait(trail, row);
      if (index.state_of(row) != RunState::kRunnable || row.dur < kLongWait / 4) continue;

      add_wait_for_cpu(aside, from, row);
      for (const Step& wait : aside.steps()) {
        const bool is_colleague = std::ranges::count(threads, wait.activity.culprit_thread) != 0;
        if (!is_colleague && !wait.activity.is_own) trail.suspect(wait);
      }
      for (const Lead& lead : aside.leads()) {
        if (!lead.ahead) trail.suspect(lead.meanwhile);
      }
    }
  }
}

}  // namespace weft::explain
