#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

#include "analysis/summary/summary.h"
#include "base/progress.h"

namespace weft {
namespace {

constexpr size_t kSlicesBetweenUpdates = 1 << 16;

/// Sorts slices into groups by category and name, and sums their total and self time on the way.
class SliceGrouper {
 public:
  struct Group {
    std::vector<SliceId> members;  // half the size of their durations
    Duration total = 0;
    Duration self = 0;
  };

  explicit SliceGrouper(const Trace& trace) : slices_(trace.slices), tracks_(trace.tracks.size()) {}

  /// Slices must come in the table's order.
  void add(SliceId id) {
    const Slice slice = slices_[id];
    const Timestamp end = slice.ts + slice.dur;
    TrackState& track = tracks_[slice.track_id.index()];

    Occurrence& occurrence = occurrence_of(slice, track);
    Group& group = groups_[occurrence.group];
    group.members.push_back(id);
    if (end > occurrence.latest_end) {  // or else it lies inside a slice of its own name
      group.total = saturating_add(group.total, slice.dur);
      occurrence.latest_end = end;
    }

    close_down_to(slice.parent_id, track);
    if (!track.open.empty()) {
      // Children may overlap, so only what no earlier one covered comes off the parent.
      Open& parent = track.open.back();
      const Timestamp uncovered = std::max(slice.ts, parent.covered_until);
      parent.covered_until = std::max(uncovered, end);
      parent.self -= parent.covered_until - uncovered;
    }
    track.open.push_back({id, occurrence.group, slice.dur, slice.ts});
  }

  std::vector<Group> finish() && {
    for (TrackState& track : tracks_) close_down_to(SliceId(), track);
    return std::move(groups_);
  }

 private:
  /// A group, as one track has seen it.
  struct Occurrence {
    uint32_t group = 0;
    Timestamp latest_end = kMinTimestamp;
  };

  /// A slice that may yet get children.
  struct Open {
    SliceId id;
    uint32_t group = 0;
    Duration self = 0;
    Timestamp covered_until;
  };

  struct TrackState {
    std::unordered_map<uint64_t, Occurrence> occurrences;
    std::vector<Open> open;  // outermost first
  };

  Occurrence& occurrence_of(const Slice& slice, TrackState& track) {
    const uint64_t key = uint64_t{slice.category.index()} << 32 | slice.name.index();
    const auto [occurrence, new_on_track] = track.occurrences.try_emplace(key);
    if (new_on_track) {
      const auto [group, is_new] = group_numbers_.try_emplace(key, groups_.size());
      if (is_new) groups_.emplace_back();
      occurrence->second.group = group->second;
    }
    return occurrence->second;
  }

  void close_down_to(SliceId parent, TrackState& track) {
    for (; !track.open.empty() && track.open.back().id != parent; track.open.pop_back()) {
      Group& group = groups_[track.open.back().group];
      group.self = saturating_add(group.self, track.open.back().self);
    }
  }

  const Table<Slice>& slices_;
  std::vector<TrackState> tracks_;
  std::unordered_map<uint64_t, uint32_t> group_numbers_;
  std::vector<Group> groups_;
};

SliceSummary summarise_group(const Trace& trace, const SliceGrouper::Group& group) {
  const Table<Slice>& slices = trace.slices;
  std::vector<Duration> durations;
  durations.reserve(group.members.size());
  SliceId worst = group.members.front();
  uint64_t incomplete = 0;
  for (const SliceId id : group.members) {
    durations.push_back(slices[id].dur);
    if (slices[id].dur > slices[worst].dur) worst = id;
    if (slices[id].incomplete) ++incomplete;
  }
  return {.category = trace.strings[slices[worst].category],
          .name = trace.strings[slices[worst].name],
          .duration = spread_of(durations),
          .total = group.total,
          .self = group.self,
          .incomplete = incomplete,
          .worst_ts = slices[worst].ts};
}

}  // namespace

std::vector<SliceSummary> summarise_slices(const Trace& trace) {
  Progress progress("summarising slices", 2 * trace.slices.size());  // each is visited twice
  uint64_t visits = 0;

  SliceGrouper grouper(trace);
  for (const SliceId id : trace.slices.ids()) {
    grouper.add(id);
    if (++visits % kSlicesBetweenUpdates == 0) progress.update(visits);
  }

  std::vector<SliceSummary> summaries;
  for (const SliceGrouper::Group& group : std::move(grouper).finish()) {
    summaries.push_back(summarise_group(trace, group));
    progress.update(visits += group.members.size());
  }
  std::ranges::sort(summaries, [](const SliceSummary& left, const SliceSummary& right) {
    return std::tie(right.self, left.name, left.category) <
           std::tie(left.self, right.name, right.category);
  });
  return summaries;
}

}  // namespace weft
