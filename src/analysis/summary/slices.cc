#include <algorithm>
#include <tuple>

#include "analysis/summary/summary.h"
#include "trace/query/totals.h"

namespace weft {
namespace {

SliceSummary summarise_group(const Trace& trace, const SlicesByName& groups, size_t group,
                             Duration self) {
  const Table<Slice>& slices = trace.slices;
  const std::span<const SliceId> members = groups[group];
  std::vector<Duration> durations;
  durations.reserve(members.size());
  TotalTime total;
  uint64_t incomplete = 0;
  groups.for_each_in(group, [&](SliceId id) {
    const Slice slice = slices[id];
    durations.push_back(slice.dur);
    total.add(slice.track_id, slice.ts, slice.dur);
    incomplete += slice.incomplete ? 1 : 0;
  });
  const Slice worst = slices[members[std::ranges::max_element(durations) - durations.begin()]];
  return {.category = trace.strings[worst.category],
          .name = trace.strings[worst.name],
          .duration = spread_of(durations),
          .total = total.total(),
          .self = self,
          .incomplete = incomplete,
          .worst_ts = worst.ts};
}

}  // namespace

std::vector<SliceSummary> summarise_slices(const Trace& trace) {
  const SlicesByName groups(trace);
  const std::vector<Duration> self_times = groups.self_times();
  std::vector<SliceSummary> summaries(groups.size());
  groups.for_each_group([&](size_t group) {
    summaries[group] = summarise_group(trace, groups, group, self_times[group]);
  });
  std::ranges::sort(summaries, [](const SliceSummary& left, const SliceSummary& right) {
    return std::tie(right.self, left.name, left.category) <
           std::tie(left.self, right.name, right.category);
  });
  return summaries;
}

}  // namespace weft
