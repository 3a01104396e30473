#include "analysis/explain/machine/phase.h"

#include <algorithm>
#include <vector>

namespace weft::explain {

Phase commonest_phase(std::span<const Timestamp> times, Duration period, Duration width) {
  std::vector<Duration> places;
  places.reserve(2 * times.size());
  for (const Timestamp ts : times) places.push_back(place_in(period, ts));
  std::ranges::sort(places);
  // Twice over, since they may lie on both sides of the period's end.
  for (size_t i = 0; i < times.size(); ++i) places.push_back(places[i] + period);

  Phase phase;
  for (size_t first = 0, last = 0; last < places.size(); ++last) {
    while (places[last] - places[first] > width) ++first;
    const size_t count = last - first + 1;
    if (count > phase.count) phase = {places[first + count / 2] % period, count};
  }
  return phase;
}

}  // namespace weft::explain
