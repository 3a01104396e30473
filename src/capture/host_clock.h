#pragma once

#include "base/units.h"
#include "config/capture_config.h"
#include "format/record.h"

namespace weft {

/// The clock that programs stamp their events with.
class HostClock {
 public:
  explicit HostClock(HostClockChoice choice);

  uint64_t id() const { return id_; }
  uint64_t ticks() const;

  /// Takes a new sync.
  format::Sync sync();
  const format::Sync& first_sync() const { return first_; }

  /// Good enough for a message.
  Duration since_start(uint64_t ticks) const;

 private:
  uint64_t id_;
  format::Sync first_{};
  format::Sync latest_{};
};

}  // namespace weft
