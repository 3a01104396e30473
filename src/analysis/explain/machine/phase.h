// Moments that keep to the beat of a timer.
#pragma once

#include <span>

#include "base/units.h"

namespace weft::explain {

/// From 0 to `period`, also for negative times.
inline Duration place_in(Duration period, Timestamp ts) {
  return (ts.ns() % period + period) % period;
}

struct Phase {
  /// Within the period: that of the middle one.
  Duration place = 0;
  size_t count = 0;
};

/// The most of `times` whose places in the period are no further apart than `width`.
Phase commonest_phase(std::span<const Timestamp> times, Duration period, Duration width);

}  // namespace weft::explain
