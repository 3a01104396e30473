#include "capture/devices/pinger.h"

#include <algorithm>

namespace weft {
namespace {

using namespace format;

/// A ping counts in units of 64 ns, and so wraps after minutes.
constexpr int kPingShift = 6;
constexpr Duration kLongestSpin = 12 * kMillisecond;
/// A bracket this narrow is good enough, whatever others there have been.
constexpr Duration kNarrow = 10 * kMicrosecond;
/// After this long with no good one, any will do.
constexpr Duration kLongestDrought = 2 * kSecond;

std::optional<Pinger::Reading> read_heartbeat(const DeviceLink& link, const device::Core& core,
                                              Timestamp since, uint32_t& beats) {
  beats = link.memory().load<uint32_t>(core.status_offset + offsetof(CoreStatus, beats));
  const Timestamp after = now();
  const CoreStatus status = link.status_of(core);
  if (status.beats != beats || status.ticks == 0) return std::nullopt;
  const uint32_t age = static_cast<uint32_t>(after.ns() >> kPingShift) - status.echo;
  const Timestamp before(((after.ns() >> kPingShift) - age) * (1 << kPingShift));
  if (before < since - (1 << kPingShift)) return std::nullopt;
  return Pinger::Reading{status.boot, status.ticks, before, after};
}

}  // namespace

void Pinger::ping(const DeviceLink& link, const device::Core& core, Timestamp time) {
  link.set(core, offsetof(CoreOrders, ping), static_cast<uint32_t>(time.ns() >> kPingShift));
}

std::optional<Pinger::Reading> Pinger::measure(const DeviceLink& link, const device::Core& core,
                                               Timestamp since) {
  const Timestamp start = now();
  uint32_t old = 0;
  std::optional<Reading> reading = read_heartbeat(link, core, since, old);
  for (Timestamp time = start; time < start + kLongestSpin; time = now()) {
    ping(link, core, time);
    uint32_t beats = link.memory().load<uint32_t>(core.status_offset + offsetof(CoreStatus, beats));
    if (beats == old || beats % 2 != 0) continue;
    if (const auto fresh = read_heartbeat(link, core, since, beats)) reading = fresh;
    break;
  }

  const Timestamp end = now();
  if (!first_) first_ = start;
  const Duration width = reading ? reading->after - reading->before : INT64_MAX / 8;
  const bool is_good = reading && width <= std::max(kNarrow, 4 * narrowest_);
  const bool is_narrow = width <= kNarrow;
  narrowest_ = std::min(narrowest_, width);

  // Short runs need many syncs. In long ones, spinning takes at most a fiftieth of a CPU.
  const Duration age = end - *first_;
  const Duration spent = std::min(end - start, kLongestSpin);
  next_ = end + spent * std::clamp<Duration>(age / (100 * kMillisecond), 4, 50);
  if (is_narrow) next_ = std::max(next_, end + std::min(age / 8, kSecond / 2));
  if (!reading || (!is_good && end - last_kept_ <= kLongestDrought)) return std::nullopt;
  last_kept_ = end;
  return reading;
}

}  // namespace weft
