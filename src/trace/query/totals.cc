#include "trace/query/totals.h"

#include "base/parallel.h"

namespace weft {
namespace {

/// None is 0.
uint32_t place_of(StringId name) { return name.index() + 1; }

}  // namespace

[[gnu::always_inline]] inline Id<SlicesByName::Name> SlicesByName::group_of(
    const Slice& slice) const {
  const FirstUse& first = first_uses_[place_of(slice.name)];
  if (first.category == slice.category) return first.group;
  const auto other = other_uses_.find(Name{slice.name, slice.category});
  return other == other_uses_.end() ? Id<Name>() : other->second;
}

SlicesByName::SlicesByName(const Trace& trace)
    : trace_(trace), first_uses_(trace.strings.size() + 1) {
  size_t groups = 0;
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    if (group_of(slice)) continue;
    const Id<Name> group(groups++);
    if (FirstUse& first = first_uses_[place_of(slice.name)]; !first.group) {
      first = {slice.category, group};
    } else {
      other_uses_.emplace(Name{slice.name, slice.category}, group);
    }
  }
  members_ = Buckets<SliceId>(groups, [&](auto add) {
    for (const SliceId id : trace.slices.ids()) add(group_of(trace.slices[id]).index(), id);
  });
}

void SlicesByName::for_each_group(const std::function<void(size_t)>& work) const {
  constexpr size_t kSlicesOfAJob = 50'000;
  std::vector<size_t> firsts = {0};
  for (size_t next = 1; next <= size(); ++next) {
    if (next == size() ||
        members_.offset_of(next) - members_.offset_of(firsts.back()) >= kSlicesOfAJob)
      firsts.push_back(next);
  }
  in_parallel(firsts.size() - 1, [&](size_t job) {
    for (size_t group = firsts[job]; group < firsts[job + 1]; ++group) work(group);
  });
}

std::vector<Duration> SlicesByName::self_times() const {
  std::vector<Duration> times(size());
  const auto close = [&](const auto& open) {
    Duration& time = times[open.note.index()];
    time = saturating_add(time, trace_.slices[open.id].dur - open.children.total());
  };
  std::vector<OpenSlices<Id<Name>>> tracks(trace_.tracks.size());
  for (const SliceId id : trace_.slices.ids()) {
    const Slice slice = trace_.slices[id];
    auto& track = tracks[slice.track_id.index()];
    if (auto* parent = track.close_down_to(slice.parent_id, close))
      parent->children.add({slice.ts, slice.ts + slice.dur});
    track.open(id, group_of(slice));
  }
  for (auto& track : tracks) track.close_down_to({}, close);
  return times;
}

}  // namespace weft
