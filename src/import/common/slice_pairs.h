#pragma once

#include <cstdint>
#include <limits>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include "import/common/repairs.h"
#include "trace/builder.h"

namespace weft {

struct SliceBegin {
  SliceId slice;
  uint64_t place = 0;

  static constexpr auto fields() {
    return std::tuple{Field{"slice", &SliceBegin::slice}, Field{"place", &SliceBegin::place}};
  }
};

struct SliceEnd {
  Timestamp ts;
  uint64_t place = 0;
  TrackId track_id;
  /// If given, it ends the innermost open slice of this name; with no such slice, or no name,
  /// the innermost, unless that one's name is on other ends.
  StringId name;
  /// They join the begin's, and win over those of the same key.
  ArgSetId arg_set_id;
  /// Whether `closed_by` will be asked.
  bool is_watched = false;
  uint32_t begins_before = 0;  // set by SlicePairs
  SliceId closed;              // set by SlicePairs

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &SliceEnd::ts},
                      Field{"place", &SliceEnd::place},
                      Field{"track_id", &SliceEnd::track_id},
                      Field{"name", &SliceEnd::name},
                      Field{"arg_set_id", &SliceEnd::arg_set_id},
                      Field{"is_watched", &SliceEnd::is_watched},
                      Field{"begins_before", &SliceEnd::begins_before},
                      Field{"closed", &SliceEnd::closed}};
  }
};

/// Makes slices of begins and ends that a file gives in any order. On each track they pair by time,
/// and those of one time in the order given. A `place` is for warnings.
class SlicePairs {
 public:
  SlicePairs(TraceBuilder& builder, Repairs& repairs) : builder_(builder), repairs_(repairs) {}

  /// Adds the row at once. Its duration is known after `finish`.
  SliceId begin(const Slice& slice, uint64_t place);
  /// The result is only for an end that `is_watched`.
  Id<SliceEnd> end(const SliceEnd& end);

  /// A slice that never ends lasts until `last`, the last time in the file.
  void finish(Timestamp last);
  /// After `finish`, for an end that `is_watched`. None if it had no begin.
  SliceId closed_by(Id<SliceEnd> end) const { return ends_[end].closed; }

 private:
  /// Plain events that come in order are paired at once, which saves half of a trace's memory. From
  /// the first other on, a track's events wait for `finish`.
  struct TrackState {
    std::vector<SliceBegin> open;
    SliceId latest_begin;
    Timestamp latest = kMinTimestamp;
    bool waits = false;
    bool is_unordered = false;
    uint64_t place_of_disorder = 0;
  };

  /// An end, if it has one, and else a begin.
  struct Edge {
    Timestamp ts;
    TrackId track;
    SliceBegin begin;  // for an end, the one that was written just before it
    Id<SliceEnd> end;
  };

  TrackState& visit(TrackId track, Timestamp ts, uint64_t place);
  Id<SliceEnd> let_wait(TrackState& state, SliceEnd end);
  /// For tracks that turned out to be unordered: the edges of what was paired at once, or is open.
  std::vector<Edge> take_back_early_pairs();
  template <typename Visit>
  void for_each_waiting_edge(size_t ends, Visit visit_edge) const;
  void apply(const Edge& edge);
  ArgSetId join_args(ArgSetId of_begin, ArgSetId of_end);

  TraceBuilder& builder_;
  Repairs& repairs_;
  Table<SliceBegin> begins_;
  Table<SliceEnd> ends_;
  std::vector<TrackState> tracks_;
  std::vector<bool> was_paired_early_;  // by slice
  std::unordered_set<uint32_t> names_of_ends_;
};

[[gnu::always_inline]] inline SlicePairs::TrackState& SlicePairs::visit(TrackId track, Timestamp ts,
                                                                        uint64_t place) {
  // A reader may number tracks that it has yet to add.
  if (track.index() >= tracks_.size()) tracks_.resize(track.index() + 1);
  TrackState& state = tracks_[track.index()];
  if (ts < std::exchange(state.latest, ts) && !state.is_unordered) [[unlikely]] {
    state.waits = state.is_unordered = true;
    state.place_of_disorder = place;
  }
  return state;
}

[[gnu::always_inline]] inline SliceId SlicePairs::begin(const Slice& slice, uint64_t place) {
  const SliceId id = builder_.add(slice);
  TrackState& state = visit(slice.track_id, slice.ts, place);
  if (state.waits) {
    begins_.add({id, place});
  } else {
    state.open.push_back({id, place});
    state.latest_begin = id;
  }
  return id;
}

[[gnu::always_inline]] inline Id<SliceEnd> SlicePairs::end(const SliceEnd& end) {
  TrackState& state = visit(end.track_id, end.ts, end.place);
  if (state.waits || state.open.empty() || end.name || end.arg_set_id || end.is_watched) {
    return let_wait(state, end);
  }
  const SliceId slice = state.open.back().slice;
  state.open.pop_back();
  builder_.at<&Slice::dur>(slice) = end.ts - builder_[slice].ts;
  if (slice.index() >= was_paired_early_.size())
    was_paired_early_.resize(2 * builder_.table<Slice>().size());
  was_paired_early_[slice.index()] = true;
  return {};
}

}  // namespace weft
