#pragma once

#include <memory>

#include "capture/system/system_source.h"

namespace weft {

/// Samples a second of running time. A delay of 20 ms gets three, and it is in step with no usual
/// frame rate or tick.
constexpr uint32_t kDefaultStackRate = 173;

/// By default, only a command or a process that is attached to has stacks, and only together with
/// the scheduler's events. With a rate, so have the programs that join. 0 for none.
uint32_t stack_rate_for(const SystemContext& context);

/// Call stacks on the CPU and in waits. Null if none are wanted; or if none can be had, which it
/// tells the user if `may_complain`.
std::unique_ptr<SystemSource> start_stacks(const SystemContext& context, bool may_complain);

/// For a user whom perf refuses.
constexpr const char* kHowToGetStacks =
    "run as root or set sysctl kernel.perf_event_paranoid=2, and give a container --cap-add "
    "PERFMON";

}  // namespace weft
