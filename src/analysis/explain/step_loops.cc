// Tells a network's steps from its layers. Both repeat, but a step has all the work.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "analysis/explain/loops.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// A task, or where there are none, an innermost slice.
struct Piecework {
  /// The process or engine whose loop it may be of.
  size_t owner = 0;
  /// When it was launched.
  Timestamp ts;
  Duration dur = 0;
  StringId name;
  bool is_copy = false;
  MaybeTime awaited;
};

class StepFinder {
 public:
  StepFinder(const Repeats& repeats, std::vector<Piecework> work, const Trace& trace)
      : repeats_(repeats), work_(std::move(work)), trace_(trace) {
    if (!std::ranges::is_sorted(work_, {}, order)) std::ranges::stable_sort(work_, {}, order);
  }

  static size_t owner_of(TrackId id, const Trace& trace) {
    const Track track = trace.tracks[id];
    return track.utid ? trace.tracks.size() + track.upid.index() : id.index();
  }

  void take_steps(Units& units) const {
    const std::vector<Instances> names = repeats_.tally();
    std::vector<size_t> held(trace_.strings.size());
    for (size_t position = 0; position < repeats_.slices().size(); ++position) {
      const Slice slice = repeats_.slice_at(position);
      held[repeats_.name_at(position).index()] +=
          work_in(slice.track_id, slice.ts, slice.dur).size();
    }
    std::vector<Instances> working;
    for (const Instances& instances : names) {
      if (instances.count >= kLeastRepeats && held[instances.name.index()] != 0)
        working.push_back(instances);
    }
    if (working.empty()) return;
    const auto work_of = [&](const Instances& instances) { return held[instances.name.index()]; };
    const Instances fullest = std::ranges::max(working, {}, work_of);
    if (share_of(work_of(fullest)) >= kStepShare && try_loop(fullest.name, false, units)) return;

    std::ranges::sort(working, {}, [](const Instances& instances) {
      return std::tuple(instances.count, instances.first_ts, instances.name);
    });
    std::set<std::pair<int64_t, TrackId>> tried;
    for (const Instances& instances : working) {
      if (!tried.emplace(instances.count, instances.first_track).second) continue;
      if (tried.size() > kMostLoopsTried) break;
      if (try_loop(instances.name, true, units)) return;
    }
    try_loop(costliest_of(working), false, units);
  }

 private:
  static std::pair<size_t, Timestamp> order(const Piecework& piece) {
    return {piece.owner, piece.ts};
  }

  double share_of(size_t pieces) const {
    return static_cast<double>(pieces) / static_cast<double>(work_.size());
  }

  std::span<const Piecework> work_in(TrackId track, Timestamp ts, Duration dur) const {
    const size_t owner = owner_of(track, trace_);
    const Timestamp end = ts + std::max<Duration>(dur, 1);
    return {std::ranges::lower_bound(work_, std::pair(owner, ts), {}, order),
            std::ranges::lower_bound(work_, std::pair(owner, end), {}, order)};
  }

  bool try_loop(StringId anchor, bool must_be_even, Units& units) const {
    Repeats own = repeats_;
    own.keep_tracks_of(anchor);
    const std::vector<Instances> names = own.tally();
    const std::vector<bool> starts = find_starts(own, names, start_of_round(names, anchor));
    const std::vector<Round> rounds = own.cut([&](size_t position) { return starts[position]; });
    if (rounds.size() < kLeastRepeats - 1) return false;

    std::vector<std::span<const Piecework>> parts;
    std::vector<RoundSample> samples;
    size_t waiting = 0;
    for (size_t i = 0; i < rounds.size(); ++i) {
      const Slice first = own.slice_at(rounds[i].position);
      parts.push_back(work_in(first.track_id, first.ts, rounds[i].dur));
      if (i % (1 + rounds.size() / kRoundSamples) != 0) continue;
      RoundSample& sample = samples.emplace_back();
      for (const Piecework& piece : parts.back()) {
        sample.names.push_back(piece.name);
        sample.dur = std::min(sample.dur + piece.dur, kMaxDuration / 4);
      }
      sample.dur = std::max(sample.dur, rounds[i].dur);
      waiting += std::ranges::any_of(parts.back(), [&](const Piecework& piece) {
        return piece.awaited && *piece.awaited <= first.ts + rounds[i].dur;
      });
    }
    if ((must_be_even && !are_alike(parts)) || !repeats_same_work(samples) ||
        !is_whole_work(parts, 2 * waiting > samples.size())) {
      return false;
    }
    take_rounds(own, rounds, units);
    return true;
  }

  /// A step may begin with layers, which come too often to mark it. So if the first mark is a
  /// track's Nth slice, each step begins N slices before its mark.
  std::vector<bool> find_starts(const Repeats& repeats, std::span<const Instances> names,
                                StringId mark) const {
    std::map<TrackId, std::vector<size_t>> tracks;
    for (size_t position = 0; position < repeats.slices().size(); ++position)
      tracks[repeats.slice_at(position).track_id].push_back(position);
    const auto count_of = [&](StringId name) {
      return std::ranges::find(names, name, &Instances::name)->count;
    };
    std::vector<bool> starts(repeats.slices().size());
    for (const auto& [track, positions] : tracks) {
      std::vector<size_t> marks;
      for (size_t i = 0; i < positions.size(); ++i) {
        if (repeats.name_at(positions[i]) == mark) marks.push_back(i);
      }
      const bool is_whole = marks.size() > 1 &&
                            positions.size() == marks.size() * (marks[1] - marks[0]) &&
                            count_of(repeats.name_at(positions[0])) >= 2 * count_of(mark);
      for (const size_t i : marks) starts[positions[i - (is_whole ? marks[0] : 0)]] = true;
    }
    return starts;
  }

  /// Something that comes now and then cuts a loop into rounds of uneven lengths.
  static bool are_alike(std::span<const std::span<const Piecework>> parts) {
    std::vector<int64_t> sizes;
    for (const auto& part : parts) sizes.push_back(std::ssize(part));
    const int64_t usual = percentile(std::span(sizes), 50);
    const auto even = std::ranges::count_if(
        sizes, [&](int64_t size) { return 10 * std::abs(size - usual) <= usual; });
    return static_cast<double>(even) > kStepShare * static_cast<double>(sizes.size());
  }

  /// Layers have other work before and after them, such as an embedding and a head. So may a whole
  /// script's loop, but that is known by its waits for the device.
  bool is_whole_work(std::span<const std::span<const Piecework>> parts, bool waits) const {
    // Rounds on several threads may overlap, so each piece counts once.
    std::vector<bool> is_in_loop(trace_.strings.size());
    std::map<size_t, const Piecework*> reached;  // by owner
    size_t covered = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].empty()) continue;
      const Piecework* const end = parts[i].data() + parts[i].size();
      const Piecework*& next =
          reached.try_emplace(parts[i].front().owner, parts[i].data()).first->second;
      for (next = std::max(next, parts[i].data()); next < end; ++next, ++covered) {
        if (i != 0 && i + 1 != parts.size() && next->name) is_in_loop[next->name.index()] = true;
      }
    }
    const auto middle =
        std::ranges::find_if(parts.subspan(parts.size() / 2), std::not_fn(std::ranges::empty));
    if (middle == parts.end()) return false;
    size_t before = 0;
    size_t after = 0;
    for (const Piecework& piece : work_) {
      if (piece.is_copy || !piece.name || is_in_loop[piece.name.index()]) continue;
      ++(piece.ts < middle->front().ts ? before : after);
    }
    return share_of(covered) >= kLeastCover && share_of(before + after) <= kMostForeignShare &&
           (before == 0 || after == 0 || waits);
  }

  const Repeats& repeats_;
  std::vector<Piecework> work_;
  const Trace& trace_;
};

/// For each slice, its name if its thread may have the steps, and else none. Where a profile has
/// only the launches, those look all alike, so each goes by the name of its one task.
std::vector<StringId> name_host_slices(const Units& units, bool has_launches) {
  const Trace& trace = units.all.trace;
  std::vector<bool> is_involved(trace.tracks.size(), !has_launches);
  std::map<std::pair<TrackId, Timestamp>, StringId> launches;
  for (const Task task : trace.tasks.rows()) {
    for (const ThreadId thread : {task.submit_utid, task.wait_utid}) {
      if (thread) is_involved[units.all.track_of(thread).index()] = true;
    }
    if (!task.submit_ts) continue;
    const auto [launch, is_new] =
        launches.try_emplace({units.all.track_of(task.submit_utid), *task.submit_ts}, task.name);
    if (!is_new) launch->second = {};
  }
  std::vector<StringId> names(trace.slices.size());
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    const Track track = trace.tracks[slice.track_id];
    if (!is_involved[slice.track_id.index()] || track.kind != TrackKind::kThread ||
        !units.works_in_steps(track.utid)) {
      continue;
    }
    const auto launch = launches.find({slice.track_id, slice.ts});
    names[id.index()] = launch != launches.end() && launch->second ? launch->second : slice.name;
    if (slice.parent_id) names[slice.parent_id.index()] = trace.slices[slice.parent_id].name;
  }
  return names;
}

}  // namespace

void take_steps_of_hosts(Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<Piecework> work;
  for (const Task task : trace.tasks.rows()) {
    if (!task.submit_ts || !task.finish_ts || !units.works_in_steps(task.submit_utid)) continue;
    work.push_back({StepFinder::owner_of(units.all.track_of(task.submit_utid), trace),
                    *task.submit_ts, *task.finish_ts - task.start_ts.value_or(*task.finish_ts),
                    task.name, task.kind == TaskKind::kTransfer, task.wait_ts});
  }
  const std::vector<StringId> names = name_host_slices(units, !work.empty());
  if (work.empty()) {
    std::vector<bool> has_child(names.size());
    for (const SliceId parent : trace.slices.column<&Slice::parent_id>()) {
      if (parent) has_child[parent.index()] = true;
    }
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      if (!names[id.index()] || has_child[id.index()]) continue;
      // A slice on the host is over when the next begins.
      work.push_back({StepFinder::owner_of(slice.track_id, trace), slice.ts, slice.dur, slice.name,
                      false, slice.ts});
    }
  }
  const Repeats repeats(trace, names);
  StepFinder(repeats, std::move(work), trace).take_steps(units);
}

void take_steps_of_engines(const Repeats& repeats, Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<bool> has_repeats(trace.tracks.size());
  for (const SliceId id : repeats.slices()) has_repeats[trace.slices[id].track_id.index()] = true;
  std::vector<Piecework> work;
  for (const Slice slice : trace.slices.rows()) {
    if (has_repeats[slice.track_id.index()])
      work.push_back(
          {StepFinder::owner_of(slice.track_id, trace), slice.ts, slice.dur, slice.name});
  }
  StepFinder(repeats, std::move(work), trace).take_steps(units);
}

}  // namespace weft::explain
