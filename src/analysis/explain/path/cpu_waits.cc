// Why a thread that could run did not.
#include <utility>

#include "analysis/explain/path/cpu_steps.h"
#include "analysis/explain/path/cpus.h"
#include "analysis/explain/path/waiters.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

/// The CPU at which a thread waited.
struct Scene {
  CpuId cpu;
  Evidence evidence = Evidence::kKernel;
};

/// A thread's last run before a wait.
struct LastRun {
  CpuId cpu;
  /// The wait began as it ended, with no sleep between.
  bool was_cut_short = false;
};

LastRun last_run_before(const Index& index, const ThreadState& wait) {
  const auto earlier = index.states.before(wait.utid.index(), wait.ts);
  for (const Id<ThreadState> id : std::views::reverse(earlier) | std::views::take(3)) {
    const ThreadState row = index.trace.thread_states[id];
    if (index.state_of(row) == RunState::kRunning) return {row.cpu, row.ts + row.dur == wait.ts};
  }
  LastRun last;
  if (earlier.size() >= 3) return last;
  // A window has cut it off.
  for (const Sched row : index.trace.outside.sched.rows()) {
    if (row.utid == wait.utid && row.ts < wait.ts)
      last = {CpuId(row.cpu), row.ts + row.dur == wait.ts};
  }
  return last;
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
Scene find_scene(const Index& index, const ThreadState& wait, const LastRun& last) {
  if (!last.cpu || last.cpu == wait.cpu) return {wait.cpu};
  if (!wait.cpu || (last.was_cut_short && !index.sees_all_threads)) return {last.cpu};
  if (wait.dur < kLongWait) return {last.was_cut_short ? last.cpu : wait.cpu};

  const Duration there = weigh_as_scene(index, last.cpu, wait.ts, wait.ts + wait.dur);
  const Duration next = weigh_as_scene(index, wait.cpu, wait.ts, wait.ts + wait.dur);
  const bool has_stayed = there > next || (last.was_cut_short && there == next);
  // It is a guess if the other CPU was busy too, unless this is where the thread was put off.
  const bool is_guess = std::min(there, next) >= kLongWait && !(has_stayed && last.was_cut_short);
  return {has_stayed ? last.cpu : wait.cpu, is_guess ? Evidence::kInferred : Evidence::kKernel};
}

/// Whether the run that ended then was cut short, so that the CPU was not free after it.
bool was_preempted_at(const Index& index, CpuId cpu, Timestamp ts) {
  const Id<Sched> id = index.sched.at(cpu.index(), ts).id;
  return id && index.state_of({.state = index.trace.sched[id].end_state}) == RunState::kRunnable;
}

/// `holder` had `cpu`, which `thread` wanted.
Activity held_by(const Index& index, ThreadId holder, CpuId cpu, ThreadId thread,
                 Evidence evidence) {
  const bool is_tracer = index.machine.is_tracer(holder);
  return {.kind = is_tracer ? Kind::kTracer : Kind::kPreempted,
          .evidence = evidence,
          .thread = thread,
          .cpu = cpu,
          .culprit_thread = is_tracer ? ThreadId() : holder};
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
    crowding = {from, overlap, held_by(index, row.utid, CpuId(other), thread, Evidence::kInferred)};
    crowding.activity.slice = index.slice_at(thread, step.ts + step.dur).id;
  }
  trail.suspect(crowding);
}

void add_holder(Trail& trail, Timestamp from, const Scene& scene, ThreadId thread,
                ThreadId holder) {
  const Index& index = trail.index;
  const CpuId cpu = scene.cpu;
  const auto turn = index.turns.at(holder.index(), trail.now());
  from = std::max(from, turn.from);
  UnitId served = turn.id ? index.units.turns[turn.id].unit : UnitId();
  if (served == trail.unit) {
    // The frame needs that work as well, in whichever order the two are done.
    back_on(trail, holder, [&] {
      add_slice(trail, from,
                {.kind = Kind::kCompute,
                 .evidence = scene.evidence,
                 .is_own = true,
                 .thread = holder,
                 .cpu = cpu});
    });
  } else {
    if (const auto scope =
            index.thread_task_scopes.at(index.track_of(holder).index(), trail.now()).id) {
      const auto frames = index.units.of_task[index.trace.task_scopes[scope].task_id.index()];
      if (!frames.empty()) served = frames.front();
    }
    add_hindrance(trail, from, held_by(index, holder, cpu, thread, scene.evidence));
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

/// The CPU was idle, though the thread was runnable.
void add_idle_cpu(Trail& trail, Timestamp from, const Scene& scene, const ThreadState& wait,
                  const LastRun& last) {
  const Index& index = trail.index;
  Activity activity{.evidence = scene.evidence, .thread = wait.utid, .cpu = scene.cpu};
  if (index.machine.is_virtual && trail.now() - from > kLongestIdleWait) {
    activity = stall_of(index, scene.cpu, wait.utid, Evidence::kInferred);
  } else if (!last.was_cut_short || last.cpu != wait.cpu) {
    activity.kind = Kind::kWakeup;
  }
  add_hindrance(trail, from, activity);
}

/// Adds one step for whatever had the CPU.
void add_rival(Trail& trail, Timestamp from, const Scene& scene, const ThreadState& wait,
               const LastRun& last) {
  const Index& index = trail.index;
  const auto uninterrupted = add_interruption(trail, from, scene.cpu, wait.utid, scene.evidence);
  if (!uninterrupted) return;
  const auto row = index.sched.at(scene.cpu.index(), trail.now());
  from = std::max(*uninterrupted, row.from);
  if (!row.id && index.sees_all_threads) {
    trail.add_unknown(from, Doubt::kMissingData, wait.utid);
  } else if (!row.id) {
    add_hindrance(trail, from, held_by(index, {}, scene.cpu, wait.utid, scene.evidence));
  } else if (const ThreadId holder = index.trace.sched[row.id].utid) {
    add_holder(trail, from, scene, wait.utid, holder);
  } else {
    add_idle_cpu(trail, from, scene, wait, last);
  }
}

}  // namespace

void add_wait_for_cpu(Trail& trail, Timestamp from, const ThreadState& state) {
  const Index& index = trail.index;
  const Quotas& quotas = index.machine.quotas;
  const LastRun last = last_run_before(index, state);
  const Scene scene = find_scene(index, state, last);
  const Id<Sched> left =
      last.was_cut_short ? index.sched.at(last.cpu.index(), state.ts).id : Id<Sched>();
  const std::optional<Quotas::Hold> inferred = quotas.inferred_hold(index, state, scene.cpu, left);
  while (trail.now() > from) {
    std::optional<Quotas::Hold> hold = quotas.counted_hold(index.trace, state, trail.now());
    if (inferred && (!hold || hold->end < std::min(trail.now(), inferred->end))) hold = inferred;
    if (!hold || hold->end < trail.now()) {
      add_rival(trail, hold ? std::max(from, hold->end) : from, scene, state, last);
      continue;
    }
    add_hindrance(trail, std::max(from, hold->ts),
                  {.kind = Kind::kQuota,
                   .evidence = hold->is_counted ? Evidence::kSampled : Evidence::kInferred,
                   .is_real_time = hold->is_real_time,
                   .thread = state.utid,
                   .cpu = scene.cpu,
                   .culprit_name = hold->cgroup});
  }
}

void add_unseen_wait_for_cpu(Trail& trail, Timestamp from, const ThreadState& state) {
  const Evidence outer = std::exchange(trail.evidence, Evidence::kInferred);
  add_wait_for_cpu(trail, from, state);
  trail.evidence = outer;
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
    if (!row.id && row.from < to - kLongWait / 4 && !was_preempted_at(index, next->cpu, row.from))
      return;
    const ThreadId holder = row.id ? index.trace.sched[row.id].utid : ThreadId();
    const Timestamp since = std::max(from, row.from);
    if (holder && !index.is_in_pipeline(holder)) {
      trail.suspect({since, std::min(to, step.ts + step.dur) - since,
                     held_by(index, holder, next->cpu, sleep.utid, Evidence::kInferred)});
    }
    to = since;
  }
}

void suspect_sudden_hog(Trail& trail, const ThreadState& sleep) {
  const Index& index = trail.index;
  const std::optional<ThreadState> next = index.states.after(sleep);
  const Id<Sched> id =
      next ? index.sched.at(next->cpu.index(), next->ts - kLongWait / 4).id : Id<Sched>();
  const ThreadId hog = id ? index.trace.sched[id].utid : ThreadId();
  if (!hog || index.trace.threads[hog].upid == index.trace.threads[sleep.utid].upid) return;
  // One that runs all the time would be there at the end of any sleep, however long that was meant.
  const Timestamp since = index.units[trail.unit].ts - kLongestTimeSlice;
  if (index.states.times_between(hog, since, next->ts + kLongWait)[RunState::kAsleep] > 0)
    suspect_unseen_wait(trail, sleep);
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
      for (Step wait : aside.steps()) {
        wait.activity.evidence = Evidence::kInferred;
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
