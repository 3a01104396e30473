// The perf events that give call stacks, and what their samples hold.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "capture/system/perf_record.h"
#include "symbols/unwind.h"

namespace weft::stacks {

/// How much of a thread's stack is copied. Callers beyond it are missing.
constexpr uint32_t kCopiedStackBytes = 16 * kKiB;
/// A prime, so that it is not in step with the size of a buffer.
constexpr uint64_t kFaultsPerSample = 2039;

/// What perf lets this user see, beyond the user-space side of their own programs.
struct Access {
  bool kernel = false;
  bool all_cpus = false;
  /// An inherited clock can be made to stay with its thread, as from Linux 6.12. Otherwise the
  /// kernel swaps the events of related threads at a switch, and one gets the other's samples.
  bool own_clocks = false;

  /// Throws an Error if there can be no stacks at all.
  static Access find();
};

/// Samples after each `period` of running time.
perf_event_attr clock_event(Duration period, Access access);
/// Reports when a thread leaves a CPU or gets one, without a stack.
perf_event_attr switch_record_event();
/// Samples whenever a thread leaves its CPU. It needs `Access::kernel`.
perf_event_attr switch_event();
/// Samples after each kFaultsPerSample page faults.
perf_event_attr fault_event();
/// Reports executable mappings, execs and names.
perf_event_attr mapping_event();

/// A thread's state as it was taken. It points into the place where it was taken to.
struct RawStack {
  /// Innermost first, with perf's markers between them.
  std::span<const uint64_t> kernel_addresses;
  /// Nothing for a thread that runs only in the kernel.
  std::optional<symbols::Registers> registers;
  std::span<const std::byte> memory;
  bool is_page_fault = false;

  /// From the body of a sample of any of the events above.
  static RawStack read(ByteCursor body);
};

/// What a clock event adds to each context switch of its thread. It starts and cancels a timer,
/// which takes some twenty times longer in a virtual machine, so this measures it.
Duration measure_clock_cost_per_switch();

}  // namespace weft::stacks
