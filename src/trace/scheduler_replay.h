#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "trace/builder.h"

namespace weft {

/// Fills `sched`, `thread_state` and `interrupt` from the events of all CPUs, given in order of
/// time. What the events leave unknown gets no row.
class SchedulerReplay {
 public:
  /// Who has a CPU. No thread is the idle task.
  struct Holder {
    ThreadId thread;
    MaybeInt priority;
  };

  struct Switch {
    /// Of the thread that leaves; none if unknown.
    StringId end_state;
    MaybeInt charged_ns;
    /// Nothing if it is out of sight.
    std::optional<Holder> next;
  };

  struct Wake {
    ThreadId thread;
    WakeSource source{};
    ThreadId waker;
  };

  explicit SchedulerReplay(TraceBuilder& builder);

  /// It got the CPU at some earlier time.
  void find_running(Timestamp ts, uint32_t cpu, const Holder& holder);
  void add_switch(Timestamp ts, uint32_t cpu, const Switch& change);
  void add_wake(Timestamp ts, uint32_t cpu, const Wake& wake);
  /// Comes at its end. A soft one that was preempted gets a row for each part that ran.
  void add_interrupt(const Interrupt& interrupt);

  /// The events of `cpu` are missing from `ts` to `until`. Any thread may have been woken from
  /// there or have run there, so only those that hold another CPU keep their states.
  void lose(Timestamp ts, uint32_t cpu, Timestamp until);
  /// Ends every row. Events may follow, after a gap.
  void stop(Timestamp ts);

 private:
  struct InterruptWake {
    Timestamp ts;
    ThreadId thread;
  };

  struct CpuNow {
    Id<Sched> row;
    bool saw_begin = false;
    /// The rows that have ended since the last soft interrupt did.
    std::vector<Id<Sched>> earlier_rows;
    /// Those since the last switch whose interrupt has not ended yet.
    std::vector<InterruptWake> wakes;
    /// The end of a device's last interrupt, or of the soft ones that followed a hard one.
    Timestamp hardware_until = kMinTimestamp;
    Timestamp timer_end = kMinTimestamp;
  };

  struct ThreadNow {
    Id<ThreadState> row;
    /// The last that a wake-up began.
    Id<ThreadState> woken_row;
    /// A waker may come while a thread is still on its way to sleep.
    std::optional<Wake> early_wake;
    uint32_t early_wake_cpu = 0;
    bool is_listed = false;
  };

  CpuNow& cpu_now(uint32_t cpu);
  ThreadNow& thread_now(ThreadId thread);
  bool is_runnable(StringId state) const { return state == runnable_ || state == preempted_; }

  void take_cpu(Timestamp ts, uint32_t cpu, const Holder& holder, bool saw_begin);
  void release_cpu(Timestamp ts, uint32_t cpu, StringId end_state);
  void make_runnable(Timestamp ts, uint32_t cpu, const Wake& wake);
  void add_parts_that_ran(Interrupt soft, CpuNow& cpu);
  void credit_sender(const Interrupt& receive, const CpuNow& cpu);
  void open_state(const ThreadState& state);
  void close_state(Timestamp ts, ThreadId thread, bool saw_end);
  void forget_waiting_threads(Timestamp ts);

  TraceBuilder& builder_;
  StringId running_;
  StringId runnable_;
  StringId preempted_;
  StringId dead_;
  StringId zombie_;
  std::vector<CpuNow> cpus_;
  std::vector<ThreadNow> threads_;
  /// Those that may have an open state, so that a loss need not visit all.
  std::vector<ThreadId> listed_;
  Timestamp blind_until_ = kMinTimestamp;
  /// Without them, a device's packets could not be told from those over loopback.
  bool has_hard_interrupts_ = false;
};

}  // namespace weft
