#include "analysis/spread.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/percentile.h"

namespace weft {

Spread spread_of(std::span<Duration> durations) {
  if (durations.empty()) return {};
  return {.count = durations.size(),
          .total = std::accumulate(durations.begin(), durations.end(), Duration{0}, saturating_add),
          .typical = percentile(durations, 50),
          .p99 = percentile(durations, 99),
          .worst = std::ranges::max(durations)};
}

Duration standard_deviation(std::span<const Duration> durations) {
  const auto count = static_cast<double>(durations.size());
  const double mean = std::accumulate(durations.begin(), durations.end(), 0.0) / count;
  double squares = 0;
  for (const Duration duration : durations) {
    squares += std::pow(static_cast<double>(duration) - mean, 2);
  }
  return std::llround(std::sqrt(squares / count));
}

}  // namespace weft
