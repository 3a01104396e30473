#include "analysis/explain/functions/hot_spots.h"

#include "analysis/explain/thresholds.h"

namespace weft::explain {

std::vector<HotSpot> find_hot_spots(const Stacks& stacks, std::span<const Sighting> seen) {
  constexpr size_t kMostSpots = 4;
  if (seen.size() < kSamplesOfAbsence) return {};
  std::map<FunctionId, HotSpot> by_function;
  double total = 0;
  for (const Sighting& sighting : seen) {
    const auto time = static_cast<double>(std::max<Duration>(sighting.dur, 1));
    total += time;
    if (const CallsiteId call = stacks.innermost_own(sighting.stack))
      by_function.try_emplace(stacks.function_of(call), HotSpot{call}).first->second.share += time;
  }
  std::vector<HotSpot> spots;
  for (const auto& [function, spot] : by_function) {
    if (spot.share / total >= kLeastUnsureShare) spots.push_back({spot.call, spot.share / total});
  }
  std::ranges::stable_sort(spots, std::greater(), &HotSpot::share);
  spots.resize(std::min(spots.size(), kMostSpots));
  return spots;
}

std::vector<HotSpot> find_hot_spots(const Index& index) {
  std::vector<Sighting> seen;
  for (const StackSample sample : index.trace.stack_samples.rows()) {
    if (sample.kind == SampleKind::kCpu)
      seen.push_back({.stack = sample.callsite_id, .dur = sample.period_ns.value_or(0)});
  }
  return find_hot_spots(index.stacks, seen);
}

}  // namespace weft::explain
