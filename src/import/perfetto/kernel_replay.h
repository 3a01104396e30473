#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "import/perfetto/context.h"
#include "import/perfetto/ftrace_queue.h"
#include "import/perfetto/statistics.h"
#include "import/perfetto/threads.h"
#include "import/perfetto/tracks.h"
#include "trace/scheduler_replay.h"

namespace weft::pftrace {

/// Spells the state in which a thread left its CPU. The bits depend on the kernel's version.
class TaskStates {
 public:
  /// Without a release, it takes the kernel for 4.14 or later.
  TaskStates(std::string_view release, TraceBuilder& builder);
  StringId name_of(uint32_t bits);

 private:
  std::string_view spell(uint32_t bits) const;

  TraceBuilder& builder_;
  bool is_old_ = false;
  std::map<uint32_t, StringId> names_;
};

/// Fills the kernel's tables from the events of all of a machine's CPUs, in order of time.
class KernelReplay {
 public:
  KernelReplay(Context& context, FtraceQueue& queue, Threads& threads, Tracks& tracks,
               Statistics& statistics, std::string_view kernel_release, uint32_t first_cpu);

  /// Takes the events up to and at `ts` from the queue.
  void run_until(Timestamp ts);
  void finish();

 private:
  struct Cpu {
    uint32_t number = 0;  // in the trace
    FtraceQueue::Cpu* queued = nullptr;
    int32_t running = FtraceRecord::kWhoeverRuns;
    std::optional<Interrupt> hard;
    std::optional<Interrupt> soft;
    /// The thread on which `soft` began. With PREEMPT_RT, others may run before it ends.
    int32_t runs_soft = FtraceRecord::kWhoeverRuns;
    std::vector<Loss> losses;
  };

  struct Step {
    FtraceRecord record;
    Cpu* cpu = nullptr;
    Timestamp next_ts;  // of that CPU's next event, or else of this one
  };

  void foresee_births();
  void schedule(size_t place);
  bool take_next(Timestamp until, std::vector<Step>& steps);
  void apply(const Step& step);
  ThreadId running_thread(const Cpu& cpu, const FtraceRecord& record);
  void add_switch(Cpu& cpu, const FtraceRecord& record);
  void add_wake(const Cpu& cpu, const FtraceRecord& record);
  void add_birth(const Cpu& cpu, const FtraceRecord& record);
  void begin_interrupt(Cpu& cpu, const FtraceRecord& record);
  void end_interrupt(std::optional<Interrupt>& open, const FtraceRecord& record);
  void place_event(const Cpu& cpu, const FtraceRecord& record);
  void add_gap(Cpu& cpu, Timestamp from, Timestamp to, LossReason reason);
  void report_losses(Cpu& cpu);

  Context& context_;
  FtraceQueue& queue_;
  Threads& threads_;
  Tracks& tracks_;
  Statistics& statistics_;
  TaskStates states_;
  SchedulerReplay scheduler_;
  std::vector<Cpu> cpus_;
  /// Their records. Apart from them, as another core reads these while they change.
  std::vector<std::deque<FtraceRecord>*> waiting_;
  /// A tournament among the CPUs' next times, each with its place in `cpus_`. Entry n is the
  /// earlier of 2n and 2n + 1. Unlike a heap it needs no branches, which would mostly be
  /// mispredicted.
  std::vector<std::pair<Timestamp, size_t>> next_;
  Timestamp latest_;
};

}  // namespace weft::pftrace
