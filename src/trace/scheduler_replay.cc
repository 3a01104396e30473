#include "trace/scheduler_replay.h"

#include <algorithm>
#include <array>
#include <utility>

#include "trace/machine_facts.h"

namespace weft {
namespace {

/// The soft interrupt in which the kernel delivers packets.
constexpr uint32_t kNetRx = 3;
/// A soft interrupt that begins this soon after a hard one may have been raised by it.
constexpr Duration kRaisedWithin = 10 * kMicrosecond;

/// Whether it is one of the kernel's threads that finish what a device's interrupt began.
bool serves_devices(std::string_view thread_name) {
  constexpr std::array kPrefixes = {"ksoftirqd/", "irq/", "kworker/", "ktimers/"};
  return std::ranges::any_of(kPrefixes, [&](auto name) { return thread_name.starts_with(name); });
}

}  // namespace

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
  if (const CpuNow& before = cpu_now(cpu); before.row) {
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
  if (is_runnable(state)) return;
  if (state == running_) {
    now.early_wake = wake;
    now.early_wake_cpu = cpu;
  } else {
    make_runnable(ts, cpu, wake);
  }
  if (wake.source == WakeSource::kInterrupt) cpu_now(cpu).wakes.push_back({ts, wake.thread});
}

void SchedulerReplay::add_interrupt(const Interrupt& interrupt) {
  CpuNow& cpu = cpu_now(interrupt.cpu);
  const Timestamp end = interrupt.ts + interrupt.dur;
  if (interrupt.kind == InterruptKind::kHard) {
    builder_.add(interrupt);
    has_hard_interrupts_ = true;
    const bool is_timer = machine_facts::is_cpu_timer(builder_[interrupt.name]);
    (is_timer ? cpu.timer_end : cpu.hardware_until) = end;
    while (!cpu.wakes.empty() && cpu.wakes.back().ts >= interrupt.ts) cpu.wakes.pop_back();
    return;
  }
  add_parts_that_ran(interrupt, cpu);
  // A timer may set off what a device has left to do. One within the soft interrupt adds nothing.
  if (cpu.timer_end <= interrupt.ts)
    cpu.hardware_until = std::max(cpu.hardware_until, cpu.timer_end);
  if (interrupt.ts - kRaisedWithin < cpu.hardware_until) {
    cpu.hardware_until = end;
  } else if (interrupt.number == kNetRx && has_hard_interrupts_) {
    credit_sender(interrupt, cpu);
  }
  cpu.wakes.clear();
}

/// With PREEMPT_RT, a soft interrupt stops while the thread that runs it is off the CPU.
void SchedulerReplay::add_parts_that_ran(Interrupt soft, CpuNow& cpu) {
  const Timestamp end = soft.ts + soft.dur;
  if (cpu.row && builder_[cpu.row].ts > soft.ts) {
    for (const Id<Sched> id : cpu.earlier_rows) {
      const Sched other = builder_[id];
      if (other.utid == builder_[cpu.row].utid || other.ts + other.dur <= soft.ts) continue;
      soft.dur = other.ts - soft.ts;
      if (soft.dur > 0) builder_.add(soft);
      soft.ts = std::min(other.ts + other.dur, end);
    }
  }
  soft.dur = end - soft.ts;
  builder_.add(soft);
  cpu.earlier_rows.clear();
}

/// No device raised `receive`, so it ran inside the call that sent the packets, as over loopback.
/// The thread that made that call is the cause of its wake-ups.
void SchedulerReplay::credit_sender(const Interrupt& receive, const CpuNow& cpu) {
  const ThreadId sender = cpu.row ? builder_[cpu.row].utid : ThreadId();
  if (!sender || serves_devices(builder_[builder_[sender].name])) return;
  for (const auto [ts, thread] : cpu.wakes) {
    if (ts < receive.ts || thread == sender) continue;
    ThreadNow& now = thread_now(thread);
    if (now.woken_row && builder_[now.woken_row].ts >= ts) {
      if (builder_[now.woken_row].waker_cpu != CpuId(receive.cpu)) continue;
      builder_.at<&ThreadState::waker_utid>(now.woken_row) = sender;
    } else if (now.early_wake && now.early_wake_cpu == receive.cpu) {
      now.early_wake->waker = sender;
    }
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
  ThreadNow& now = thread_now(wake.thread);
  now.woken_row = now.row;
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
  CpuNow& taken = cpu_now(cpu);
  taken.row =
      builder_.add(Sched{.ts = ts, .cpu = cpu, .utid = holder.thread, .priority = holder.priority});
  taken.saw_begin = saw_begin;
}

void SchedulerReplay::release_cpu(Timestamp ts, uint32_t cpu, StringId end_state) {
  CpuNow& released = cpu_now(cpu);
  released.wakes.clear();
  const Id<Sched> row = std::exchange(released.row, {});
  if (!row) return;
  released.earlier_rows.push_back(row);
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
