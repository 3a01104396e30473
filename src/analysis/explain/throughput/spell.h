// The frames of a stream that its throughput is measured on, and their rates.
#pragma once

#include <span>

#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"
#include "trace/query/coverage.h"

namespace weft::explain {

double real(auto number) { return static_cast<double>(number); }

/// The time in which events were recorded. Every share is of that alone.
struct Watched {
  Coverage pipeline;
  Coverage engines;
  Coverage kernel;
  /// What has been left out of those for one stream. Its rates leave that out too.
  Coverage pauses;
};

Watched find_watched(const Index& index);

struct Spell {
  std::span<const UnitId> complete;
  /// With those between them that are not.
  std::span<const UnitId> all;
  bool is_backlog = false;
  Interval bounds;
  /// Without the time in which a device finishes the last frame, and the threads have no next one.
  Interval host_bounds;
  double frames_in_flight = 0;
  /// The share of the time with any frame in flight.
  double occupied = 0;
  double begins_hz = 0;
  /// The rate at which frames get done. A slow first frame does not make it seem higher.
  double ends_hz = 0;

  bool keeps_up() const { return ends_hz >= kKeepingUp * begins_hz || frames_in_flight <= 1; }
  bool is_one_at_a_time() const {
    return occupied >= kNearlyAll && frames_in_flight <= 1.01 * occupied;
  }
};

/// Both lists are in order of time.
Spell choose_spell(const Index& index, std::span<const UnitId> all,
                   std::span<const UnitId> complete, const Watched& watched);

/// By the times at which they were due; 0 if it is unknown.
double rate_of_begins(const Index& index, std::span<const UnitId> frames, const Coverage& pauses);

}  // namespace weft::explain
