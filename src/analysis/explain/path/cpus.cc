#include "analysis/explain/path/cpus.h"

#include "analysis/explain/path/cpu_steps.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

/// Adds a lead to the last step, for up to `dur` of it.
void suspect_cpu(Trail& trail, Duration dur, Activity activity) {
  const Step step = trail.last();
  activity.thread = step.activity.thread;
  activity.slice = step.activity.slice;
  trail.suspect({step.ts, std::min(dur, step.dur), activity});
}

/// The time that the scheduler did not charge to the thread.
void suspect_steal(Trail& trail, CpuId cpu) {
  const Id<Sched> id = trail.index.sched.at(cpu.index(), trail.last().ts + trail.last().dur).id;
  if (!id) return;
  const Sched row = trail.index.trace.sched[id];
  const Duration stolen = row.dur - row.charged_ns.value_or(row.dur);
  if (stolen < kLeastSteal) return;
  suspect_cpu(trail, stolen, {.kind = Kind::kSteal, .evidence = Evidence::kKernel, .cpu = cpu});
}

/// The time before `until` in which the CPU may have been in `stall`.
void suspect_stall(Trail& trail, const CpuStalls::Stall* stall, Timestamp CpuStalls::Stall::* until,
                   Evidence evidence) {
  if (stall == nullptr) return;
  const Step step = trail.last();
  suspect_cpu(trail,
              std::min(stall->*until, step.ts + step.dur) - std::max(stall->earliest, step.ts),
              stall_of(trail.index, stall->cpu, {}, evidence));
}

void suspect_slowness(Trail& trail, CpuId cpu) {
  const Index& index = trail.index;
  const Cores& cores = index.machine.cores;
  const Step step = trail.last();
  if (const double share = cores.share_lost_to_kind(index.role_of(step.activity.thread), cpu);
      share > 0) {
    suspect_cpu(trail, static_cast<Duration>(share * static_cast<double>(step.dur)),
                {.kind = Kind::kSlowCore,
                 .evidence = cores.are_kinds_guessed ? Evidence::kInferred : Evidence::kKernel,
                 .cpu = cpu});
  }
  if (const Duration lost = cores.time_lost_to_clock(index.trace, cpu, step.ts, step.ts + step.dur))
    suspect_cpu(trail, lost,
                {.kind = Kind::kThrottled, .evidence = Evidence::kSampled, .cpu = cpu});
}

/// A sleep that an interrupt ended together with a stall was probably due to end during that.
const CpuStalls::Stall* stall_that_held_back_wake(const Index& index, ThreadId thread,
                                                  Timestamp asleep) {
  if (index.machine.stalls.empty()) return nullptr;
  const Id<ThreadState> sleep = index.states.at(thread.index(), asleep).id;
  const auto wake = sleep ? index.states.after(index.trace.thread_states[sleep]) : std::nullopt;
  if (!wake || wake->woken_by != WakeSource::kInterrupt) return nullptr;
  return index.machine.stalls.ended_at(wake->ts);
}

}  // namespace

Activity stall_of(const Index& index, CpuId cpu, ThreadId thread, Evidence evidence) {
  return {.kind = index.machine.is_virtual ? Kind::kSteal : Kind::kUnknown,
          .evidence = evidence,
          .thread = thread,
          .cpu = cpu};
}

void add_hindrance(Trail& trail, Timestamp from, Activity activity) {
  activity.slice = trail.index.place_at(activity.thread, trail.now()).id;
  trail.add(from, activity);
}

std::optional<Timestamp> add_interruption(Trail& trail, Timestamp from, CpuId cpu, ThreadId thread,
                                          Evidence evidence) {
  const Index& index = trail.index;
  if (const CpuStalls::Stall* stall = index.machine.stalls.last_before(cpu, trail.now())) {
    if (trail.now() > stall->ts && trail.now() <= stall->end) {
      add_hindrance(trail, std::max(from, stall->ts), stall_of(index, cpu, thread, evidence));
      return std::nullopt;
    }
    if (trail.now() > stall->end) from = std::max(from, stall->end);
  }
  const auto handler = index.interrupts.at(cpu.index(), trail.now());
  from = std::max(from, handler.from);
  if (!handler.id) return from;
  add_hindrance(trail, from,
                {.kind = Kind::kInterrupt,
                 .evidence = evidence,
                 .thread = thread,
                 .cpu = cpu,
                 .culprit_name = index.trace.interrupts[handler.id].name});
  suspect_stall(trail, index.machine.stalls.last_before(cpu, trail.last().ts + trail.last().dur),
                &CpuStalls::Stall::ts, evidence);
  return std::nullopt;
}

void add_slice(Trail& trail, Timestamp from, Activity activity) {
  const Index& index = trail.index;
  const Trace& trace = index.trace;
  const auto slice = index.place_at(activity.thread, trail.now());
  from = std::max(from, slice.from);

  if (!index.thread_losses.empty()) {
    // A scope that began in a gap is missing, and one that ended in it goes on.
    if ((slice.id && trace.slices[slice.id].incomplete) ||
        index.thread_losses.overlaps(activity.thread.index(), slice.from, trail.now()) ||
        index.thread_losses.overlaps(trace.threads.size(), slice.from, trail.now())) {
      return trail.add_unknown(from, Doubt::kLostEvents, activity.thread);
    }
  }
  const bool is_tracer =
      (activity.kind == Kind::kCompute && index.machine.is_tracer(activity.thread)) ||
      (slice.id && index.machine.tracer_slice &&
       trace.slices[slice.id].name == index.machine.tracer_slice);
  if (is_tracer) {
    activity.kind = Kind::kTracer;
    activity.slice = slice.id;
    return trail.add(from, activity);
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

void add_slices(Trail& trail, Timestamp from, Activity activity) {
  if (trail.now() <= from) return;
  if (activity.kind != Kind::kSlice)
    activity.evidence = std::max(activity.evidence, Evidence::kKernel);
  const CpuStalls::Stall* const stall =
      activity.kind == Kind::kSleep
          ? stall_that_held_back_wake(trail.index, activity.thread, trail.now())
          : nullptr;
  while (trail.now() > from) {
    add_slice(trail, from, activity);
    suspect_stall(trail, stall, &CpuStalls::Stall::end, Evidence::kInferred);
  }
}

void add_running(Trail& trail, Timestamp from, CpuId cpu, const Activity& activity) {
  Activity on_cpu = activity;
  on_cpu.cpu = cpu;
  on_cpu.evidence = std::max(activity.evidence, Evidence::kKernel);
  while (trail.now() > from) {
    const auto since = add_interruption(trail, from, cpu, activity.thread, on_cpu.evidence);
    if (!since) continue;
    const CpuStalls::Stall* const stall = trail.index.machine.stalls.last_before(cpu, trail.now());
    add_slice(trail, *since, on_cpu);
    suspect_stall(trail, stall, &CpuStalls::Stall::ts, on_cpu.evidence);
    suspect_steal(trail, cpu);
    suspect_slowness(trail, cpu);
  }
}

}  // namespace weft::explain
