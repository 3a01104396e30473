#include "trace/scheduler_replay.h"

#include <algorithm>
#include <utility>

namespace weft {

SchedulerReplay::SchedulerReplay(TraceBuilder& builder)
    : builder_(builder),
      running_(builder.text(kRunningState)),
      runnable_(builder.text(kRunnableState)),
      preempted_(builder.text(kPreemptedState)),
      dead_(builder.text("X")),
      zombie_(builder.text("Z")) {}

SchedulerReplay::CpuNow& SchedulerReplay::cpu_now(uint32_t cpu) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + 1);
  return cpus_[cpu];
}

SchedulerReplay::ThreadNow& SchedulerReplay::thread_now(ThreadId thread) {
  if (thread.index() >= threads_.size()) threads_.resize(thread.index() + 1);
  return threads_[thread.index()];
}

void SchedulerReplay::find_running(Timestamp ts, uint32_t cpu, const Holder& holder) {
  if (const Id<Sched> row = cpu_now(cpu).row) {
    if (builder_[row].utid == holder.thread) return;
    builder_.count("switch_missing");
    release_cpu(ts, cpu, {});
  }
  take_cpu(ts, cpu, holder, false);
}

void SchedulerReplay::add_switch(Timestamp ts, uint32_t cpu, const Switch& change) {
  if (const CpuNow before = cpu_now(cpu); before.row) {
    if (before.saw_begin) builder_.at<&Sched::charged_ns>(before.row) = change.charged_ns;
    if (!change.end_state) builder_.count("switch_missing");
    release_cpu(ts, cpu, change.end_state);
  }
  if (change.next) take_cpu(ts, cpu, *change.next, true);
}

void SchedulerReplay::add_wake(Timestamp ts, uint32_t cpu, const Wake& wake) {
  if (ts < blind_until_) return;
  ThreadNow& now = thread_now(wake.thread);
  const StringId state = now.row ? builder_[now.row].state : StringId();
  if (state == running_) {
    now.early_wake = wake;
    now.early_wake_cpu = cpu;
  } else if (!is_runnable(state)) {
    make_runnable(ts, cpu, wake);
  }
}

void SchedulerReplay::make_runnable(Timestamp ts, uint32_t cpu, const Wake& wake) {
  close_state(ts, wake.thread, true);
  open_state({.ts = ts,
              .utid = wake.thread,
              .state = runnable_,
              .waker_utid = wake.waker,
              .woken_by = wake.source,
              .waker_cpu = CpuId(cpu)});
}

void SchedulerReplay::take_cpu(Timestamp ts, uint32_t cpu, const Holder& holder, bool saw_begin) {
  if (const ThreadId thread = holder.thread) {
    ThreadNow& now = thread_now(thread);
    const std::optional<Wake> early_wake = std::exchange(now.early_wake, std::nullopt);
    const ThreadState before = now.row ? builder_[now.row] : ThreadState();
    if (before.state == running_) {
      builder_.count("switch_missing");
      release_cpu(ts, before.cpu.index(), {});
    } else if (now.row && !is_runnable(before.state) && early_wake && before.ts + 1 < ts) {
      // No other wake-up came, so that one took effect as soon as the thread had left.
      builder_.count("wake_moved_after_sleep");
      make_runnable(before.ts + 1, now.early_wake_cpu, *early_wake);
    }
    if (now.row && saw_begin && is_runnable(builder_[now.row].state)) {
      builder_.at<&ThreadState::cpu>(now.row) = CpuId(cpu);
    }
    close_state(ts, thread, saw_begin);
    open_state(
        {.ts = ts, .utid = thread, .state = running_, .cpu = CpuId(cpu), .incomplete = !saw_begin});
  }
  cpu_now(cpu) = {
      builder_.add(Sched{.ts = ts, .cpu = cpu, .utid = holder.thread, .priority = holder.priority}),
      saw_begin};
}

void SchedulerReplay::release_cpu(Timestamp ts, uint32_t cpu, StringId end_state) {
  const Id<Sched> row = std::exchange(cpu_now(cpu), {}).row;
  if (!row) return;
  builder_.at<&Sched::dur>(row) = ts - builder_[row].ts;
  builder_.at<&Sched::end_state>(row) = end_state;
  const ThreadId thread = builder_[row].utid;
  if (!thread) return;
  close_state(ts, thread, static_cast<bool>(end_state));
  if (end_state && end_state != dead_ && end_state != zombie_ && ts >= blind_until_) {
    open_state({.ts = ts, .utid = thread, .state = end_state});
  }
}

void SchedulerReplay::open_state(const ThreadState& state) {
  ThreadNow& now = thread_now(state.utid);
  now.row = builder_.add(state);
  if (!std::exchange(now.is_listed, true)) listed_.push_back(state.utid);
}

void SchedulerReplay::close_state(Timestamp ts, ThreadId thread, bool saw_end) {
  const Id<ThreadState> row = std::exchange(thread_now(thread).row, {});
  if (!row) return;
  builder_.at<&ThreadState::dur>(row) = ts - builder_[row].ts;
  if (!saw_end) builder_.at<&ThreadState::incomplete>(row) = 1;
}

void SchedulerReplay::forget_waiting_threads(Timestamp ts) {
  std::erase_if(listed_, [&](ThreadId thread) {
    ThreadNow& now = thread_now(thread);
    now.early_wake.reset();
    if (now.row && builder_[now.row].state == running_) return false;
    close_state(ts, thread, false);
    now.is_listed = false;
    return true;
  });
}

void SchedulerReplay::lose(Timestamp ts, uint32_t cpu, Timestamp until) {
  blind_until_ = std::max(blind_until_, until);
  release_cpu(ts, cpu, {});
  forget_waiting_threads(ts);
}

void SchedulerReplay::stop(Timestamp ts) {
  for (uint32_t cpu = 0; cpu < cpus_.size(); ++cpu) release_cpu(ts, cpu, {});
  cpus_.clear();
  forget_waiting_threads(ts);
}

}  // namespace weft
