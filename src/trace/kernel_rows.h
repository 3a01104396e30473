// The rows of the tables that the kernel's events fill.
#pragma once

#include "trace/rows.h"

namespace weft {

enum class WakeSource : uint8_t { kUnknown, kThread, kInterrupt, kIdle };
enum class InterruptKind : uint8_t { kHard, kSoft };

std::string_view name_of(WakeSource source);
std::string_view name_of(InterruptKind kind);

/// States are spelt as in Perfetto: these, or a letter of ps(1) for a thread that is blocked.
constexpr std::string_view kRunningState = "Running";
constexpr std::string_view kRunnableState = "R";
constexpr std::string_view kPreemptedState = "R+";

/// Names in `metadata`. The scope is "all", or "own" when only the user's threads were seen, with
/// no wake-ups and with every blocked state as "S".
constexpr std::string_view kKernelReleaseKey = "kernel release";
constexpr std::string_view kSchedulerScopeKey = "scheduled threads";

/// Where a CPU has no row, the trace does not know what it did.
struct Sched {
  Timestamp ts;
  Duration dur = 0;
  uint32_t cpu = 0;
  ThreadId utid;       // none while the CPU is idle
  StringId end_state;  // none if the end was not seen
  MaybeInt priority;
  MaybeInt charged_ns;  // by the scheduler, which leaves out steal

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Sched::ts, kBeginColumn},
                      Field{"dur", &Sched::dur, kLengthColumn},
                      Field{"cpu", &Sched::cpu, kCpuColumn},
                      Field{"utid", &Sched::utid},
                      Field{"end_state", &Sched::end_state},
                      Field{"priority", &Sched::priority},
                      Field{"charged_ns", &Sched::charged_ns, kDurationColumn}};
  }
};

/// Where a thread has no row, the trace does not know its state.
struct ThreadState {
  Timestamp ts;
  Duration dur = 0;
  ThreadId utid;
  StringId state;
  ThreadId waker_utid;
  CpuId cpu;  // where it runs; while it is runnable, where it runs next
  // Like `waker_utid`, these are set in the runnable state that a wake-up begins.
  WakeSource woken_by{};
  CpuId waker_cpu;
  bool incomplete = false;  // it began earlier or ended later, out of the trace's sight

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &ThreadState::ts, kBeginColumn},
                      Field{"dur", &ThreadState::dur, kLengthColumn},
                      Field{"utid", &ThreadState::utid},
                      Field{"state", &ThreadState::state},
                      Field{"waker_utid", &ThreadState::waker_utid},
                      Field{"cpu", &ThreadState::cpu, kCpuColumn},
                      Field{"woken_by", &ThreadState::woken_by},
                      Field{"waker_cpu", &ThreadState::waker_cpu, kCpuColumn},
                      Field{"incomplete", &ThreadState::incomplete}};
  }
};

/// Its time is also that of whatever `sched` has on the CPU. A hard one may lie within a soft one.
struct Interrupt {
  Timestamp ts;
  Duration dur = 0;
  uint32_t cpu = 0;
  InterruptKind kind{};
  uint32_t number = 0;
  StringId name;

  static constexpr auto fields() {
    return std::tuple{
        Field{"ts", &Interrupt::ts, kBeginColumn}, Field{"dur", &Interrupt::dur, kLengthColumn},
        Field{"cpu", &Interrupt::cpu, kCpuColumn}, Field{"kind", &Interrupt::kind},
        Field{"number", &Interrupt::number},       Field{"name", &Interrupt::name}};
  }
};

/// A tracepoint that has no table of its own.
struct KernelEvent {
  Timestamp ts;
  uint32_t cpu = 0;
  ThreadId utid;
  StringId category;
  StringId name;
  ArgSetId arg_set_id;

  static constexpr auto fields() {
    return std::tuple{
        Field{"ts", &KernelEvent::ts, kBeginColumn}, Field{"cpu", &KernelEvent::cpu, kCpuColumn},
        Field{"utid", &KernelEvent::utid},           Field{"category", &KernelEvent::category},
        Field{"name", &KernelEvent::name},           Field{"arg_set_id", &KernelEvent::arg_set_id}};
  }
};

}  // namespace weft
