#include "analysis/explain/baseline.h"

#include <array>
#include <cstdlib>
#include <map>
#include <unordered_map>
#include <utility>

#include "analysis/explain/shares.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

struct Sample {
  UnitId unit;
  Duration dur = 0;
  Duration queued = 0;
  /// With the waits for a CPU that other frames hold. A frame in a batch always waits for the
  /// others, so the first speaks for all.
  Duration congested = 0;
  /// Some of its events, to a loss or to the edge of a window.
  bool has_lost = false;
  struct Part {
    Piece piece;
    Duration total = 0;
    bool is_queue = false;
    std::vector<Sighting> sightings;
  };
  std::vector<Part> parts;
};

void take_samples(std::span<const UnitId> units, Walkers& walkers, std::vector<Sample>& into) {
  into.resize(into.size() + units.size());
  const std::span samples = std::span(into).last(units.size());
  walkers.for_each(units.size(), [&](Walker& walker, size_t i) {
    const Unit unit = walkers.index.units[units[i]];
    const auto path = walker.sum_path(units[i]);
    const auto first = unit.first_of_batch ? walker.sum_path(unit.first_of_batch) : path;
    const bool is_cut = unit.ts < walkers.index.trace.start || unit.end() > walkers.index.trace.end;
    samples[i] = {units[i], unit.dur, path->queued, first->congested, path->has_lost || is_cut};
    samples[i].parts.reserve(path->entries.size());
    for (const Tally::Entry& entry : path->entries) {
      const std::span<const Sighting> seen = path->sightings_of(samples[i].parts.size());
      samples[i].parts.push_back({entry.piece,
                                  entry.total,
                                  entry.longest.activity.is_behind_own_stream(),
                                  {seen.begin(), seen.end()}});
    }
  });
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

void learn_pieces(std::span<const Sample> calm, Walkers& walkers, Baseline& baseline) {
  std::vector<std::vector<Sample::Part>> own_work(calm.size());
  // A trace that is one frame has nothing to compare its work with.
  const size_t compared = walkers.index.units.all.size() == 1 ? 0 : calm.size();
  walkers.for_each(compared, [&](Walker& walker, size_t i) {
    for (const Tally::Entry& entry : walker.sum_own_work(calm[i].unit).entries())
      own_work[i].push_back({entry.piece, entry.total});
  });
  std::unordered_map<Piece, std::vector<Duration>, PieceHash> on_path;
  std::unordered_map<Piece, std::vector<Duration>, PieceHash> in_all;
  std::map<Group, std::vector<Duration>> groups;
  for (const Sample::Part& part : own_work | std::views::join)
    in_all[part.piece].push_back(part.total);
  for (const Sample& sample : calm) {
    std::map<Group, Duration> sums;
    for (const Sample::Part& part : sample.parts) {
      on_path[part.piece].push_back(part.total);
      if (const std::optional<Group> group = part.piece.group()) sums[*group] += part.total;
    }
    for (const auto& [group, sum] : sums) groups[group].push_back(sum);
  }
  for (auto& [group, sums] : groups) baseline.groups[group] = median_of(sums, calm.size());
  for (auto& [piece, values] : on_path) {
    const Duration median = median_of(values, calm.size());
    if (median == 0) {
      if (values.size() >= kLeastPeers)
        baseline.pieces[piece].when_there = median_of(values, values.size());
      continue;
    }
    for (Duration& value : values) value = std::abs(value - median);
    baseline.pieces[piece] = {median, median_of(values, calm.size())};
  }
  for (auto& [piece, values] : in_all) {
    const Duration median = median_of(values, calm.size());
    if (median != 0) baseline.pieces[piece].in_all = median;
  }
}

/// Calm frames include slow ones, whose stacks would make a rare function seem usual.
void learn_stacks(std::span<const Sample> calm, const Stacks& stacks, Baseline& baseline) {
  if (stacks.empty()) return;
  PieceMap<size_t> slow_frames;
  std::vector<Sighting> seen;
  for (const Sample& sample : calm) {
    for (const Sample::Part& part : sample.parts) {
      const Baseline::Usual usual = baseline.of(part.piece);
      const bool is_typical =
          part.total - std::max(usual.on_path, usual.in_all) <= noise_limit(usual, baseline);
      if (!is_typical) ++slow_frames[part.piece];
      for (const Sighting& sighting : part.sightings) {
        baseline.usual_calls.learn(stacks, sighting, is_typical);
        if (!is_typical) continue;
        Baseline::UsualStacks& known = baseline.stacks[part.piece];
        (sighting.is_of_caller ? known.callers : known.profile).add(stacks, sighting);
        if (part.piece.is_own && !sighting.is_of_caller) seen.push_back(sighting);
      }
    }
  }
  for (auto piece = baseline.stacks.begin(); piece != baseline.stacks.end(); ++piece)
    piece.value().frames = calm.size() - slow_frames[piece->first];
  baseline.hot_spots = find_hot_spots(stacks, seen);
}

size_t count_slices(const Index& index, UnitId unit) {
  size_t count = 0;
  for (const Work& work : index.work_of(unit)) {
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

/// The usual wait in a queue that is always there, and neither grows nor drains; otherwise 0. The
/// samples are in order of time.
Duration find_standing_queue(std::span<const Sample> samples, const Units& units) {
  if (samples.size() < 2 * kLeastCalmFrames) return 0;
  std::vector<Duration> waits;
  for (const Sample& sample : samples) waits.push_back(sample.queued);
  const Duration median = percentile(std::span(waits), 50);
  // Frames that were all on their way at once may have waited through one event.
  if (units[samples.back().unit].ts - units[samples.front().unit].ts < median) return 0;
  std::array<Duration, 4> quarters{};
  for (size_t i = 0; i < quarters.size(); ++i) {
    const size_t first = i * samples.size() / 4;
    quarters[i] =
        median_of(samples.subspan(first, (i + 1) * samples.size() / 4 - first), &Sample::queued);
  }
  const auto moves_steadily = [&](Duration sign) {
    return std::ranges::adjacent_find(quarters, [&](Duration one, Duration next) {
             return sign * (next - one) <= median / 8;
           }) == quarters.end();
  };
  const Duration drift = (quarters[2] + quarters[3] - quarters[0] - quarters[1]) / 2;
  const bool is_level =
      percentile(std::span(waits), 25) > median / 2 && std::abs(drift) < median / 2;
  // Among stages that are about as fast as each other, it wanders, but never empties.
  const bool wanders =
      percentile(std::span(waits), 5) > median / 4 && !moves_steadily(1) && !moves_steadily(-1);
  return (is_level || wanders) && median > median_of(samples, &Sample::dur) / 8 ? median : 0;
}

/// Whether the first frames found the pipeline free, and so it filled up for some reason.
bool began_calm(std::span<const UnitId> peers, Duration standing_queue, Walkers& walkers) {
  std::vector<Sample> first;
  take_samples(peers.first(kLeastCalmFrames), walkers, first);
  return std::ranges::all_of(
      first, [&](const Sample& sample) { return sample.queued < standing_queue / 20; });
}

/// Where in the pipeline the standing queue is.
void learn_queues(std::span<const Sample> samples, Baseline& baseline) {
  std::unordered_map<Piece, std::vector<Duration>, PieceHash> waits;
  for (const Sample& sample : samples) {
    for (const Sample::Part& part : sample.parts) {
      if (part.is_queue) waits[part.piece].push_back(part.total);
    }
  }
  for (auto& [piece, values] : waits) baseline.pieces[piece] = {median_of(values, samples.size())};
}

/// `samples` are those of the `chosen` among the peers.
std::vector<Sample> find_typical(std::vector<Sample> samples, std::span<const UnitId> chosen,
                                 std::span<const UnitId> peers, Walkers& walkers) {
  const Duration usual_wait = find_usual_wait(samples);
  size_t calm = sort_out_calm(samples, usual_wait);
  if (calm < kShortestSampled && chosen.size() < peers.size()) {
    std::vector<UnitId> shortest = shortest_of(peers, walkers.index.units);
    std::erase_if(shortest, [&](UnitId id) { return std::ranges::binary_search(chosen, id); });
    take_samples(shortest, walkers, samples);
    calm = sort_out_calm(samples, usual_wait);
  }
  return choose_typical(std::move(samples), calm, walkers.index.units);
}

Baseline learn_baseline(std::span<const UnitId> peers, Walkers& walkers) {
  std::vector<Sample> samples;
  const std::vector<UnitId> chosen = spread_over(peers);
  take_samples(chosen, walkers, samples);
  if (!std::ranges::all_of(samples, &Sample::has_lost)) {
    std::erase_if(samples, [](const Sample& sample) { return sample.has_lost; });
  }

  Baseline baseline{.overall = median_of(samples, &Sample::dur),
                    .standing_queue = find_standing_queue(samples, walkers.index.units)};
  baseline.is_saturated = median_of(samples, &Sample::congested) > baseline.overall / 4;
  const auto first_queued = std::ranges::find_if(
      samples, [&](const Sample& sample) { return sample.queued > baseline.standing_queue / 20; });
  if (first_queued != samples.end())
    baseline.queue_origin = walkers.index.units[first_queued->unit].previous;
  const auto learn_from = [&](std::span<const Sample> typical) {
    learn_pieces(typical, walkers, baseline);
    for (const Sample& sample : typical) baseline.durations.push_back(sample.dur);
    baseline.typical = percentile(std::span(baseline.durations), 50);
    learn_stacks(typical, walkers.index.stacks, baseline);
  };
  if (baseline.standing_queue == 0) {
    learn_from(find_typical(std::move(samples), chosen, peers, walkers));
  } else if (began_calm(peers, baseline.standing_queue, walkers)) {
    baseline.is_overloaded = true;
    learn_from(find_typical(samples, chosen, peers, walkers));
    learn_queues(samples, baseline);
  } else {
    const MaybeInt deadline = walkers.index.units[peers.front()].deadline;
    baseline.is_overloaded = deadline && baseline.overall > *deadline;
    for (Sample& sample : samples) sample.dur -= baseline.is_overloaded ? sample.queued : 0;
    learn_from(samples);
  }
  return baseline;
}

}  // namespace

Baselines::Baselines(std::span<const UnitId> members, Walkers& walkers)
    : bare_since_(find_end_of_detail(walkers.index, members)) {
  const Units& units = walkers.index.units;
  const auto is_plain = [&](UnitId id) {
    return units[id].is_complete() && likeness_of(units[id]) == Likeness();
  };
  if (std::ranges::all_of(members, is_plain)) {
    all_[{}] = learn_baseline(members, walkers);
    return;
  }
  std::map<Likeness, std::vector<UnitId>> peers;
  for (const UnitId id : members) {
    if (units[id].is_complete()) peers[likeness_of(units[id])].push_back(id);
  }
  for (const auto& [likeness, ids] : peers) {
    if (all_.empty() || ids.size() >= kLeastPeers) all_[likeness] = learn_baseline(ids, walkers);
  }
}

}  // namespace weft::explain
