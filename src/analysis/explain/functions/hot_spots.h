// Where the time goes that is no delay.
#pragma once

#include "analysis/explain/functions/profile.h"

namespace weft::explain {

struct HotSpot {
  CallsiteId call;
  double share = 0;
};

/// The few functions that hold most of the sightings' time, the greatest first. Time in the C and
/// C++ libraries counts for the function that called them. There are none with few sightings.
std::vector<HotSpot> find_hot_spots(const Stacks& stacks, std::span<const Sighting> seen);

/// The same for all the time on a CPU.
std::vector<HotSpot> find_hot_spots(const Index& index);

}  // namespace weft::explain
