#include "capture/stacks/events.h"

#include <sched.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "capture/system/perf_ring.h"

namespace weft::stacks {
namespace {

perf_event_attr sampling_event(uint64_t what, uint64_t period, bool sees_kernel) {
  perf_event_attr event = plain_perf_event();
  event.config = what;
  event.sample_period = period;
  // Only a page fault has an address, which tells it from the clock's samples in the same ring.
  event.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = symbols::Registers::perf_mask();
  event.sample_stack_user = kCopiedStackBytes;
  event.exclude_callchain_user = event.exclude_idle = 1;
  event.exclude_kernel = event.exclude_callchain_kernel = !sees_kernel;
  return event;
}

bool can_open(perf_event_attr event, pid_t tid) {
  event.disabled = 1;
  return open_perf_event(event, tid, static_cast<uint32_t>(sched_getcpu())).descriptor() >= 0;
}

/// perf keeps its records aligned to words.
std::span<const uint64_t> take_words(ByteCursor& body, uint64_t count) {
  const size_t words = static_cast<size_t>(std::min<uint64_t>(count, UINT16_MAX));
  const std::span<const std::byte> bytes = body.take(words * sizeof(uint64_t)).rest();
  return {reinterpret_cast<const uint64_t*>(bytes.data()), bytes.size() / sizeof(uint64_t)};
}

}  // namespace

Access Access::find() {
  if (symbols::Registers::perf_mask() == 0) throw Error("Weft cannot unwind on this processor");
  Access access{.kernel = can_open(clock_event(kSecond, {.kernel = true}), 0)};
  if (!access.kernel && !can_open(clock_event(kSecond, {}), 0))
    throw system_error("cannot open a perf event");
  access.all_cpus = access.kernel && can_open(plain_perf_event(), -1);
  perf_event_attr own_clock = clock_event(kSecond, {.own_clocks = true});
  own_clock.inherit = 1;
  access.own_clocks = can_open(own_clock, 0);
  return access;
}

perf_event_attr clock_event(Duration period, Access access) {
  perf_event_attr event =
      sampling_event(PERF_COUNT_SW_CPU_CLOCK, static_cast<uint64_t>(period), access.kernel);
  // The kernel swaps no event whose samples hold its count. That takes the place of the CPU's
  // number, so that all samples have one layout.
  if (access.own_clocks) event.sample_type ^= PERF_SAMPLE_CPU | PERF_SAMPLE_READ;
  return event;
}

perf_event_attr switch_record_event() {
  perf_event_attr event = plain_perf_event();
  event.context_switch = 1;
  return event;
}

perf_event_attr switch_event() { return sampling_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, true); }

perf_event_attr fault_event() {
  return sampling_event(PERF_COUNT_SW_PAGE_FAULTS, kFaultsPerSample, false);
}

perf_event_attr mapping_event() {
  perf_event_attr event = plain_perf_event();
  // Not `build_id`: the kernel then marks the records of other tools as having one too.
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
  return event;
}

RawStack RawStack::read(ByteCursor body) {
  RawStack stack{.is_page_fault = body.read<uint64_t>() != 0};
  body.read<uint64_t>();  // the CPU, or the count
  stack.kernel_addresses = take_words(body, body.read<uint64_t>());
  const auto abi = body.read<uint64_t>();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return stack;
  const auto values =
      take_words(body, static_cast<uint64_t>(std::popcount(symbols::Registers::perf_mask())));
  if (body.failed()) return stack;
  stack.registers = symbols::Registers::from_perf(abi, values);
  const auto room = body.take(static_cast<size_t>(body.read<uint64_t>())).rest();
  stack.memory =
      room.first(static_cast<size_t>(std::min<uint64_t>(body.read<uint64_t>(), room.size())));
  return stack;
}

Duration measure_clock_cost_per_switch() {
  const File timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "a timer");
  const itimerspec soon{.it_value = {.tv_nsec = 100 * kMicrosecond}};
  const itimerspec never{};
  Duration least = kSecond;
  for (int round = 0; round < 4; ++round) {
    const Timestamp start = now();
    timerfd_settime(timer.descriptor(), 0, &soon, nullptr);
    timerfd_settime(timer.descriptor(), 0, &never, nullptr);
    least = std::min(least, now() - start);
  }
  // The hardware is set only while the timer is the next one due. bench/stacks shows the outcome.
  return least / 5;
}

}  // namespace weft::stacks
