#pragma once

#include <optional>

#include "capture/devices/link.h"

namespace weft {

/// Brackets readings of one boot's timer between two of the host's, with no interrupt to either
/// side. The host writes its time as a ping, again and again, until a heartbeat echoes one. The
/// core read its timer after that ping and before the host saw the echo, however either was
/// delayed.
class Pinger {
 public:
  struct Reading {
    uint32_t boot = 0;
    uint64_t ticks = 0;
    Timestamp before;
    Timestamp after;
  };

  /// Keeps the bracket finite for a core that beats too seldom to be waited for.
  static void ping(const DeviceLink& link, const device::Core& core, Timestamp time);

  bool is_due(Timestamp time) const { return time >= next_; }
  Timestamp next() const { return next_; }

  /// Spins for up to a heartbeat. Gives a reading if it is worth keeping. The core has been pinged
  /// since `since`.
  std::optional<Reading> measure(const DeviceLink& link, const device::Core& core, Timestamp since);

 private:
  Timestamp next_;
  std::optional<Timestamp> first_;
  Timestamp last_kept_;
  Duration narrowest_ = INT64_MAX / 8;
};

}  // namespace weft
