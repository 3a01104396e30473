#pragma once

#include <map>

#include "base/units.h"
#include "config/capture_config.h"
#include "format/record.h"

namespace weft {

/// Whether the kernel has found the cycle counter steady, and the same on every core.
bool counter_is_trusted();

/// The clock that programs are to stamp their events with. Throws UsageError if there is none such.
uint64_t choose_clock(HostClockChoice choice);

/// What one of the host's two clocks shows now.
uint64_t read_ticks(uint64_t clock);

/// Relates the cycle counter to trace time. It does so whichever clock the capture asks for, since
/// a dormant program keeps that of its first capture.
class HostClock {
 public:
  HostClock() : first_(sync()) {}
  /// Of a capture that began earlier.
  explicit HostClock(const format::Sync& first) : first_(first) { sync(); }

  /// Takes a new sync.
  format::Sync sync();
  const format::Sync& first_sync() const { return first_; }

  /// Lets `time_of` know a device's clock.
  void follow(const format::Sync& sync, uint64_t ticks_per_second);
  /// Good enough to choose a block, or for a message; and never in the future.
  Timestamp time_of(uint64_t clock, uint64_t ticks);

 private:
  format::Sync latest_{};
  format::Sync first_;
  /// By clock: its latest sync, and its ticks per second.
  std::map<uint64_t, std::pair<format::Sync, uint64_t>> devices_;
};

}  // namespace weft
