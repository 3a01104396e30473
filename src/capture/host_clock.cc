#include "capture/host_clock.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "format/counter.h"

namespace weft {

using namespace format;

// A guest may prefer its hypervisor's clock, and still lists the counter only while it is sound.
bool counter_is_trusted() {
  const std::string sources =
      " " +
      std::string(
          trim(read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource")
                   .value_or(""))) +
      " ";
  return sources.find(" tsc ") != std::string::npos ||
         sources.find(" arch_sys_counter ") != std::string::npos;
}

uint64_t choose_clock(HostClockChoice choice) {
  if (choice == HostClockChoice::kCounter && !kHasCounter) {
    throw UsageError("Weft knows no cycle counter on this processor; use --clock system");
  }
  const bool counter = choice == HostClockChoice::kCounter ||
                       (choice == HostClockChoice::kAuto && kHasCounter && counter_is_trusted());
  return counter ? kCounterClock : kTraceClock;
}

uint64_t read_ticks(uint64_t clock) {
  return clock == kCounterClock ? read_counter_in_order() : static_cast<uint64_t>(now().ns());
}

Sync HostClock::sync() {
  const uint64_t clock = kHasCounter ? kCounterClock : kTraceClock;
  // The first tries warm the caches, and any may be interrupted.
  latest_ = {clock, 0, 0, UINT64_MAX};
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto before = static_cast<uint64_t>(now().ns());
    const uint64_t reading = read_ticks(clock);
    const auto after = static_cast<uint64_t>(now().ns());
    if (after - before < latest_.after_ns - latest_.before_ns) {
      latest_ = {clock, reading, before, after};
    }
  }
  return latest_;
}

void HostClock::follow(const Sync& sync, uint64_t ticks_per_second) {
  devices_[sync.clock] = {sync, ticks_per_second};
}

Timestamp HostClock::time_of(uint64_t clock, uint64_t ticks) {
  if (clock > kCounterClock) {
    const auto known = devices_.find(clock);
    if (known == devices_.end()) return now();
    const auto& [sync, rate] = known->second;
    const double later = static_cast<double>(static_cast<int64_t>(ticks - sync.ticks)) * kSecond /
                         static_cast<double>(rate);
    return Timestamp(static_cast<int64_t>(std::clamp(static_cast<double>(sync.after_ns) + later,
                                                     static_cast<double>(first_.before_ns),
                                                     static_cast<double>(now().ns()))));
  }
  if (clock != kCounterClock)
    return Timestamp(static_cast<int64_t>(std::min(ticks, read_ticks(kTraceClock))));
  if (ticks > latest_.ticks) sync();
  if (ticks <= first_.ticks || latest_.ticks <= first_.ticks)
    return Timestamp(static_cast<int64_t>(first_.before_ns));
  const double share = static_cast<double>(std::min(ticks, latest_.ticks) - first_.ticks) /
                       static_cast<double>(latest_.ticks - first_.ticks);
  return Timestamp(static_cast<int64_t>(first_.before_ns)) +
         static_cast<Duration>(share * static_cast<double>(latest_.before_ns - first_.before_ns));
}

}  // namespace weft
