#pragma once

#include <cstdint>
#include <span>

#include "trace/query/totals.h"

namespace weft {

/// How a set of durations is distributed. With a `count` of 0, the rest means nothing.
struct Spread {
  uint64_t count = 0;
  Duration total = 0;
  Duration typical = 0;  // the median
  Duration p99 = 0;
  Duration worst = 0;
};

/// Linear time. Reorders `durations`.
Spread spread_of(std::span<Duration> durations);

/// Of the values themselves, not of a population that they sample. They must not be empty.
Duration standard_deviation(std::span<const Duration> durations);

}  // namespace weft
