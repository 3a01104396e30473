#include "import/common/slice_pairs.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace weft {
namespace {

/// How far out a named end looks for its begin, so that time stays linear.
constexpr size_t kSearchDepth = 256;

}  // namespace

Id<SliceEnd> SlicePairs::let_wait(TrackState& state, SliceEnd end) {
  // The begin just before it waits too, so that they know each other.
  if (!std::exchange(state.waits, true) && !state.open.empty() &&
      state.open.back().slice == state.latest_begin) {
    begins_.add(state.open.back());
    state.open.pop_back();
  }
  end.begins_before = static_cast<uint32_t>(begins_.size());
  return ends_.add(end);
}

std::vector<SlicePairs::Edge> SlicePairs::take_back_early_pairs() {
  if (std::ranges::none_of(tracks_, &TrackState::is_unordered)) return {};
  // At one time, these ends came before these begins, and the begins in the order of their rows.
  std::vector<Edge> ends;
  std::vector<Edge> begins;
  for (size_t index = 0; index < was_paired_early_.size(); ++index) {
    if (!was_paired_early_[index]) continue;
    const Slice slice = builder_[SliceId(index)];
    const TrackState& state = tracks_[slice.track_id.index()];
    if (!state.is_unordered || slice.dur == 0) continue;
    const SliceEnd end{slice.ts + slice.dur, state.place_of_disorder, slice.track_id};
    begins.push_back({slice.ts, slice.track_id, {SliceId(index), end.place}});
    ends.push_back({end.ts, slice.track_id, begins.back().begin, ends_.add(end)});
  }
  for (TrackState& state : tracks_) {
    if (!state.is_unordered) continue;
    for (const SliceBegin& open : std::exchange(state.open, {})) {
      begins.push_back({builder_[open.slice].ts, builder_[open.slice].track_id, open});
    }
  }
  std::ranges::sort(begins, {}, [](const Edge& edge) { return edge.begin.slice; });
  ends.insert(ends.end(), begins.begin(), begins.end());
  return ends;
}

template <typename Visit>
void SlicePairs::for_each_waiting_edge(size_t ends, Visit visit_edge) const {
  size_t next = 0;
  SliceBegin latest;
  const auto visit_begins = [&](size_t count) {
    for (; next < count; ++next) {
      latest = begins_[Id<SliceBegin>(next)];
      const Slice slice = builder_[latest.slice];
      visit_edge(Edge{slice.ts, slice.track_id, latest});
    }
  };
  for (const Id<SliceEnd> id : ends_.ids() | std::views::take(ends)) {
    const SliceEnd end = ends_[id];
    visit_begins(end.begins_before);
    visit_edge(Edge{end.ts, end.track_id, latest, id});
  }
  visit_begins(begins_.size());
}

void SlicePairs::finish(Timestamp last) {
  const size_t waiting_ends = ends_.size();
  for (const StringId name : ends_.column<&SliceEnd::name>()) {
    if (name) names_of_ends_.insert(name.index());
  }
  std::vector<Edge> unordered = take_back_early_pairs();
  for_each_waiting_edge(waiting_ends, [&](const Edge& edge) {
    if (tracks_[edge.track.index()].is_unordered) return unordered.push_back(edge);
    apply(edge);
  });
  std::ranges::stable_sort(unordered, {}, &Edge::ts);
  for (const Edge& edge : unordered) apply(edge);

  for (const TrackState& state : std::exchange(tracks_, {})) {
    for (const auto [slice, place] : state.open) {
      builder_.at<&Slice::dur>(slice) = std::max<Duration>(last - builder_[slice].ts, 0);
      builder_.at<&Slice::incomplete>(slice) = 1;
      repairs_.note("begin_without_end", place, builder_[builder_[slice].name]);
    }
  }
  begins_ = {};
}

void SlicePairs::apply(const Edge& edge) {
  std::vector<SliceBegin>& open = tracks_[edge.track.index()].open;
  if (!edge.end) return open.push_back(edge.begin);

  const SliceEnd end = ends_[edge.end];
  if (open.empty()) return repairs_.note("end_without_begin", end.place, builder_[end.name]);
  const auto slice_of = [&](const SliceBegin& any) { return builder_[any.slice]; };
  auto match = open.rbegin();
  const auto outermost = match + static_cast<ptrdiff_t>(std::min(open.size(), kSearchDepth));
  if (end.name) {
    const auto named = std::find_if(
        match, outermost, [&](const SliceBegin& any) { return slice_of(any).name == end.name; });
    if (named != outermost) {
      match = named;
    } else if (names_of_ends_.contains(slice_of(*match).name.index())) {
      return repairs_.note("end_without_begin", end.place, builder_[end.name]);
    }
  }
  // Of twins that begin together, it ends the one that was written just before it: Clang writes
  // each pair when it is over, and so the inner first.
  const Slice innermost = slice_of(*match);
  for (auto twin = match; twin != outermost && slice_of(*twin).ts == innermost.ts; ++twin) {
    if (twin->slice == edge.begin.slice && slice_of(*twin).name == innermost.name) match = twin;
  }
  const SliceId slice = match->slice;
  open.erase(std::prev(match.base()));

  builder_.at<&Slice::dur>(slice) = end.ts - builder_[slice].ts;
  if (end.is_watched) ends_.at<&SliceEnd::closed>(edge.end) = slice;
  if (end.arg_set_id) {
    builder_.at<&Slice::arg_set_id>(slice) = join_args(builder_[slice].arg_set_id, end.arg_set_id);
  }
}

ArgSetId SlicePairs::join_args(ArgSetId of_begin, ArgSetId of_end) {
  if (!of_begin) return of_end;
  std::unordered_set<uint32_t> later_keys;
  for (const Arg arg : builder_.args_of(of_end)) later_keys.insert(arg.key.index());
  const ArgSetId joined = builder_.begin_args();
  for (const Arg arg : builder_.args_of(of_begin)) {
    if (!later_keys.contains(arg.key.index())) builder_.add_arg(arg.key, arg.value);
  }
  for (const Arg arg : builder_.args_of(of_end)) builder_.add_arg(arg.key, arg.value);
  return joined;
}

}  // namespace weft
