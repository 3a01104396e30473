#include "analysis/explain/baseline.h"

#include <cstdlib>
#include <map>
#include <utility>

#include "analysis/explain/path/walk.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// A median gains little from more frames, and a long recording has many more.
constexpr size_t kMostSamples = 1000;
constexpr size_t kShortestSampled = 50;
constexpr size_t kLeastCalmFrames = 5;
/// Fewer frames than this at one place in their batches have no typical one of their own.
constexpr size_t kLeastPeers = 3;

struct Sample {
  UnitId unit;
  Duration dur = 0;
  Duration queued = 0;
  /// With the waits for a CPU that other frames hold. A frame in a batch always waits for the
  /// others, so the first speaks for all.
  Duration congested = 0;
  bool has_lost = false;
  struct Part {
    PieceId piece;
    Duration total = 0;
    bool is_queue = false;
  };
  std::vector<Part> parts;
};

Duration time_congested(const Trail& trail) {
  Duration congested = 0;
  for (const Step& step : trail.steps()) {
    if (is_congestion(trail.index, step.activity)) congested += step.dur;
  }
  return congested;
}

Sample take_sample(UnitId id, Trail& trail, Pieces& pieces, Tally& tally) {
  const Unit& unit = trail.index.units[id];
  walk_path(trail, id);
  Sample sample{id, unit.dur};
  tally.clear();
  for (const Step& step : trail.steps()) {
    tally.add(pieces.piece_of(step.activity), step);
    if (step.activity.is_behind_own_stream()) sample.queued += step.dur;
    sample.has_lost |=
        step.activity.kind == Kind::kUnknown && step.activity.doubt == Doubt::kLostEvents;
  }
  for (const Tally::Entry& entry : tally.entries()) {
    sample.parts.push_back(
        {entry.piece, entry.total, entry.longest.activity.is_behind_own_stream()});
  }
  if (unit.first_of_batch) walk_path(trail, unit.first_of_batch);
  sample.congested = time_congested(trail);
  return sample;
}

/// Spread over the run, but with no fixed stride, which a cycle in the program could match.
std::vector<UnitId> spread_over(std::span<const UnitId> peers) {
  if (peers.size() <= kMostSamples) return {peers.begin(), peers.end()};
  std::vector<UnitId> chosen;
  for (size_t i = 0; i < kMostSamples; ++i) {
    const size_t first = i * peers.size() / kMostSamples;
    const size_t next = (i + 1) * peers.size() / kMostSamples;
    chosen.push_back(peers[first + (i * 0x9e3779b97f4a7c15 >> 32) % (next - first)]);
  }
  return chosen;
}

/// Under overload, the few frames that did not queue are the shortest.
std::vector<UnitId> shortest_of(std::span<const UnitId> peers, const Units& units) {
  std::vector<UnitId> shortest(kShortestSampled);
  std::ranges::partial_sort_copy(
      peers, shortest, {}, [&](UnitId id) { return units[id].dur; },
      [&](UnitId id) { return units[id].dur; });
  return shortest;
}

Duration median_of(std::span<const Sample> samples, Duration Sample::* member) {
  std::vector<Duration> values;
  for (const Sample& sample : samples) values.push_back(sample.*member);
  return percentile(std::span(values), 50);
}

/// Over `count` frames, of which those without a value count as 0.
Duration median_of(std::vector<Duration>& values, size_t count) {
  if (2 * values.size() <= count) return 0;
  values.resize(count);
  return percentile(std::span(values), 50);
}

/// Where stages share a thread or engine, even quick frames wait a little, and that is no backlog.
Duration find_usual_wait(std::vector<Sample>& samples) {
  std::ranges::stable_sort(samples, {}, &Sample::dur);
  const std::span quick = std::span(samples).first((samples.size() + 3) / 4);
  const Duration wait = median_of(quick, &Sample::congested);
  return wait <= median_of(quick, &Sample::dur) / 4 ? wait + wait / 2 : 0;
}

/// Puts the frames that did not queue first, and then the shortest. Returns how many did not.
size_t sort_out_calm(std::vector<Sample>& samples, Duration usual_wait) {
  const auto has_queued = [&](const Sample& sample) {
    return sample.congested > usual_wait + (sample.dur - sample.queued) / 20;
  };
  std::ranges::stable_sort(
      samples, {}, [&](const Sample& sample) { return std::pair(has_queued(sample), sample.dur); });
  return std::ranges::find_if(samples, has_queued) - samples.begin();
}

/// The first `calm` samples did not queue.
std::vector<Sample> choose_typical(std::vector<Sample> samples, size_t calm, const Units& units) {
  for (Sample& sample : std::span(samples).subspan(calm)) {
    if (units[sample.unit].first_of_batch) continue;
    sample.dur -= sample.queued;
    std::erase_if(sample.parts, [](const Sample::Part& part) { return part.is_queue; });
  }
  // The first frame alone may be a warm-up, so others make up the number, less their queueing. In a
  // full pipeline, only a frame that was slow before may find a stage free; then all must serve.
  const size_t least = std::max(calm, std::min(kLeastCalmFrames, samples.size()));
  const Duration of_all = median_of(samples, &Sample::dur);
  if (median_of(std::span(samples).first(least), &Sample::dur) <= of_all + of_all / 10)
    samples.resize(least);

  // A slowdown that lasts for most of the run is no norm, if frames could meet the deadline without
  // it.
  const Duration typical = median_of(samples, &Sample::dur);
  const auto on_time =
      std::ranges::stable_partition(samples,
                                    [&](const Sample& sample) {
                                      return units[sample.unit].dur <=
                                             units[sample.unit].deadline.value_or(0);
                                    })
          .begin() -
      samples.begin();
  if (std::cmp_greater_equal(on_time, kLeastCalmFrames) &&
      std::cmp_less(2 * on_time, samples.size()) &&
      median_of(std::span(samples).first(on_time), &Sample::dur) < typical - typical / 4) {
    samples.resize(on_time);
  }
  return samples;
}

void learn_pieces(std::span<const Sample> calm, Trail& trail, Pieces& pieces, Baseline& baseline) {
  std::map<PieceId, std::vector<Duration>> on_path;
  std::map<PieceId, std::vector<Duration>> in_all;
  std::map<Group, std::vector<Duration>> groups;
  Tally own;
  for (const Sample& sample : calm) {
    std::map<Group, Duration> sums;
    for (const Sample::Part& part : sample.parts) {
      on_path[part.piece].push_back(part.total);
      if (const std::optional<Group> group = pieces.group_of(part.piece))
        sums[*group] += part.total;
    }
    for (const auto& [group, sum] : sums) groups[group].push_back(sum);
    tally_own_work(sample.unit, trail, pieces, own);
    for (const Tally::Entry& entry : own.entries()) in_all[entry.piece].push_back(entry.total);
  }
  for (auto& [group, sums] : groups) baseline.groups[group] = median_of(sums, calm.size());
  for (auto& [piece, values] : on_path) {
    const Duration median = median_of(values, calm.size());
    if (median == 0) {
      if (values.size() >= kLeastPeers)
        baseline.pieces[piece.index()].when_there = median_of(values, values.size());
      continue;
    }
    for (Duration& value : values) value = std::abs(value - median);
    baseline.pieces[piece.index()] = {median, median_of(values, calm.size())};
  }
  for (auto& [piece, values] : in_all) {
    const Duration median = median_of(values, calm.size());
    if (median != 0) baseline.pieces[piece.index()].in_all = median;
  }
}

size_t count_slices(const Index& index, UnitId unit) {
  size_t count = 0;
  for (const Work& work : index.work[unit.index()]) {
    if (!work.turn) continue;
    const Turn turn = index.units.turns[work.turn];
    const size_t track = index.track_of(turn.thread).index();
    count += index.slices.since(track, turn.ts).size() - index.slices.since(track, work.end).size();
  }
  return count;
}

/// A runtime's profiler may stop, or a category be switched off. Against the frames on the other
/// side of that, a slice would seem to be new, or to have taken over all its children's time.
Timestamp find_end_of_detail(const Index& index, std::span<const UnitId> members) {
  constexpr size_t kLeastDetailed = 10;
  const auto is_complete = [&](UnitId id) { return index.units[id].is_complete(); };
  const auto last = std::find_if(members.rbegin(), members.rend(), is_complete);
  if (last == members.rend()) return kMaxTimestamp;
  const size_t bare = count_slices(index, *last);
  const auto is_detailed = [&](UnitId id) {
    return !is_complete(id) || count_slices(index, id) > 2 * bare + 2;
  };
  const auto edge = std::find_if(last, members.rend(),
                                 [&](UnitId id) { return is_complete(id) && is_detailed(id); });
  const std::span earlier(members.begin(), edge.base());
  const bool has_edge = earlier.size() >= kLeastDetailed &&
                        std::ranges::all_of(earlier.last(kLeastDetailed), is_detailed);
  return has_edge ? index.units[*edge.base()].ts : kMaxTimestamp;
}

Baseline learn_baseline(std::span<const UnitId> peers, Trail& trail, Pieces& pieces) {
  Tally tally;
  std::vector<Sample> samples;
  const std::vector<UnitId> chosen = spread_over(peers);
  samples.reserve(chosen.size());
  for (const UnitId id : chosen) samples.push_back(take_sample(id, trail, pieces, tally));
  if (!std::ranges::all_of(samples, &Sample::has_lost)) {
    std::erase_if(samples, [](const Sample& sample) { return sample.has_lost; });
  }

  Baseline baseline{.overall = median_of(samples, &Sample::dur),
                    .standing_queue = median_of(samples, &Sample::queued)};
  std::vector<Duration> queues;
  queues.reserve(samples.size());
  for (const Sample& sample : samples) queues.push_back(sample.queued);
  baseline.has_level_queue =
      percentile(std::span(queues), 25) > percentile(std::span(queues), 75) / 2;
  baseline.is_saturated = median_of(samples, &Sample::congested) > baseline.overall / 4;
  const Duration usual_wait = find_usual_wait(samples);
  size_t calm = sort_out_calm(samples, usual_wait);
  if (calm < kShortestSampled && chosen.size() < peers.size()) {
    for (const UnitId id : shortest_of(peers, trail.index.units)) {
      if (!std::ranges::binary_search(chosen, id))
        samples.push_back(take_sample(id, trail, pieces, tally));
    }
    calm = sort_out_calm(samples, usual_wait);
  }
  samples = choose_typical(std::move(samples), calm, trail.index.units);

  baseline.typical = median_of(samples, &Sample::dur);
  for (const Sample& sample : samples) baseline.durations.push_back(sample.dur);
  learn_pieces(samples, trail, pieces, baseline);
  return baseline;
}

}  // namespace

void tally_own_work(UnitId unit, Trail& trail, Pieces& pieces, Tally& tally) {
  tally.clear();
  walk_own_work(trail, unit, [&] {
    for (const Step& step : trail.steps()) {
      if (step.activity.is_own) tally.add(pieces.piece_of(step.activity), step);
    }
  });
}

Baselines::Baselines(std::span<const UnitId> members, Trail& trail, Pieces& pieces)
    : bare_since_(find_end_of_detail(trail.index, members)) {
  const Units& units = trail.index.units;
  std::map<Likeness, std::vector<UnitId>> peers;
  for (const UnitId id : members) {
    if (units[id].is_complete()) peers[likeness_of(units[id])].push_back(id);
  }
  for (const auto& [likeness, ids] : peers) {
    if (all_.empty() || ids.size() >= kLeastPeers)
      all_[likeness] = learn_baseline(ids, trail, pieces);
  }
}

const Baseline& Baselines::of(const Unit& unit) const {
  const auto next = all_.upper_bound(likeness_of(unit));
  return (next == all_.begin() ? next : std::prev(next))->second;
}

}  // namespace weft::explain
