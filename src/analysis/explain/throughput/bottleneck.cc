#include <array>

#include "analysis/explain/pipelines/stated.h"
#include "analysis/explain/throughput/buffers.h"
#include "analysis/explain/throughput/pauses.h"
#include "analysis/explain/throughput/resources.h"
#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {
namespace {

/// N, if there are never more than N frames in flight, and nearly each begins as soon as there are
/// fewer; else 0.
size_t find_most_in_flight(const Index& index, const Spell& spell) {
  if (spell.frames_in_flight <= 1 || spell.ends_hz == 0) return 0;
  const std::span<const UnitId> frames = spell.complete;
  std::vector<Timestamp> ends;
  ends.reserve(frames.size());
  for (const UnitId id : frames) ends.push_back(index.units[id].end());
  std::ranges::sort(ends);
  size_t most = 1;
  for (size_t i = 0; i < frames.size(); ++i) {
    while (most <= i && ends[i - most] > index.units[frames[i]].begin()) ++most;
  }
  size_t prompt = 0;
  for (size_t i = most; i < frames.size(); ++i) {
    const Duration pause = index.units[frames[i]].begin() - ends[i - most];
    prompt += real(pause) * spell.ends_hz <= kAtOnce * kSecond;
  }
  const bool is_bound = most > 1 && frames.size() >= 4 * most &&
                        real(prompt) >= kSaturated * real(frames.size() - most);
  return is_bound ? most : 0;
}

/// A source with no rhythm, whose frames spend most of their time in queues, is being held back.
bool is_held_back(const Index& index, const Throughput& throughput) {
  double at_work = 0;
  for (const Resource& resource : throughput.resources) {
    if (resource.type != Resource::Type::kCpus)
      at_work += (resource.used + resource.held) * real(resource.members);
  }
  return !index.units.periods.contains(throughput.stream) &&
         throughput.frames_in_flight > 1 + 2 * at_work;
}

/// Whether the thread that ends the frames has time to spare, which it spends waiting for the
/// clock.
bool waits_for_clock(const Index& index, const Spell& spell) {
  const TrackId track = index.units[spell.complete[spell.complete.size() / 2]].end_track;
  Duration waited = 0;
  index.slices.for_each_between(track.index(), spell.bounds.from, spell.bounds.to,
                                [&](SliceId slice, Timestamp ts, Timestamp end) {
                                  if (is_clock_wait(index.trace, slice)) waited += end - ts;
                                });
  return real(waited) > (1 - kSaturated) * real(spell.bounds.length());
}

/// Sets `limit`, and adds what goes with it.
void find_limit(const Index& index, const Spell& spell, Throughput& throughput) {
  std::vector<Resource>& resources = throughput.resources;
  const Resource::Type first = resources.empty() ? Resource::Type() : resources.front().type;
  // Stages before a sink that waits for the clock are held up all the time, but are not busy.
  const bool is_early = spell.occupied >= kNearlyAll && waits_for_clock(index, spell) &&
                        (resources.empty() || resources.front().used < kSaturated);
  if (first == Resource::Type::kQuota) {
    throughput.limit = Limit::kQuota;
  } else if (first == Resource::Type::kRank) {
    throughput.limit = Limit::kRank;
  } else if (is_early) {
    throughput.limit = Limit::kClock;
  } else if (is_any_full(resources)) {
    throughput.limit = Limit::kResource;
  } else if (const auto buffers = find_limiting_buffers(index, spell.complete, spell.bounds);
             !buffers.empty()) {
    resources.insert(resources.begin(), buffers.begin(), buffers.end());
    throughput.limit = Limit::kBuffers;
  } else if (spell.is_one_at_a_time()) {
    throughput.limit = Limit::kOneAtATime;
  } else if (const size_t most = find_most_in_flight(index, spell); most != 0) {
    throughput.most_in_flight = most;
    throughput.limit = Limit::kInFlight;
  } else {
    const bool is_free = spell.keeps_up() && !spell.is_backlog && !is_held_back(index, throughput);
    throughput.limit = is_free ? Limit::kSource : Limit::kUnknown;
  }
}

/// Whether the rate is measured on a time that is shorter by far than a frame, as when all begin
/// together and end together. It then says nothing of how many more could follow.
bool is_one_burst(const Index& index, const Spell& spell, double rate_hz) {
  const Duration frame = index.units[spell.complete[spell.complete.size() / 2]].dur;
  return 2 * real(spell.all.size()) * kSecond < rate_hz * real(frame);
}

/// The complete frames, and those that were dropped after the bottleneck had worked on them.
std::vector<UnitId> find_frames_served(const Index& index, std::span<const UnitId> all,
                                       const Resource& bottleneck) {
  const auto is_there = [&](const Work& work) {
    return work.turn &&
           index.role_of(index.units.turns[work.turn].thread) == index.role_of(bottleneck.thread) &&
           (bottleneck.type != Resource::Type::kStage ||
            index.trace.strings[index.stage_of(work.turn).name] == bottleneck.name);
  };
  // A thread may also take a frame only to drop it.
  const auto time_there = [&](UnitId id) {
    Duration time = 0;
    for (const Work& work : index.work_of(id)) {
      if (is_there(work)) time += index.units.turns[work.turn].dur;
    }
    return time;
  };
  Duration least = kMaxDuration;
  for (const UnitId id : all) {
    if (const Duration time = index.units[id].is_complete() ? time_there(id) : 0; time != 0)
      least = std::min(least, time);
  }
  std::vector<UnitId> served;
  std::ranges::copy_if(all, std::back_inserter(served), [&](UnitId id) {
    const Unit unit = index.units[id];
    return unit.is_complete() ||
           (unit.status == FrameStatus::kDropped && time_there(id) > least / 2);
  });
  return served;
}

/// There is none if its rate is unknown.
std::optional<Throughput> survey_stream(const Index& index, std::span<const UnitId> all,
                                        const Watched& watched, const Edges& collectives) {
  const Units& units = index.units;
  const auto is_complete = [&](UnitId id) { return units[id].is_complete(); };
  std::vector<UnitId> some;
  const bool is_all_complete = std::ranges::all_of(all, is_complete);
  if (!is_all_complete) std::ranges::copy_if(all, std::back_inserter(some), is_complete);
  const Spell spell = choose_spell(index, all, is_all_complete ? all : some, watched);

  const Unit first = units[spell.all.front()];
  Throughput throughput{.stream = first.stream,
                        .since_frame = spell.is_backlog ? first.number : MaybeInt(),
                        .frames_in_flight = spell.frames_in_flight,
                        .resources = find_resources(index, spell, watched, collectives)};
  find_limit(index, spell, throughput);
  // A source's rate includes the frames that were dropped.
  throughput.rate_hz = throughput.limit == Limit::kSource
                           ? rate_of_begins(index, all, watched.pauses)
                           : spell.ends_hz;
  if (!is_all_complete && throughput.limit == Limit::kResource) {
    const std::vector<UnitId> served =
        find_frames_served(index, spell.all, throughput.resources.front());
    if (served.size() > spell.complete.size()) {
      const Spell with_dropped = choose_spell(index, all, served, watched);
      throughput.rate_hz = with_dropped.ends_hz;
      throughput.frames_in_flight = with_dropped.frames_in_flight;
    }
  }
  if (throughput.rate_hz == 0 || is_one_burst(index, spell, throughput.rate_hz))
    return std::nullopt;
  return throughput;
}

}  // namespace

std::vector<Resource> with_parts(std::span<const Resource> resources) {
  std::vector<Resource> all;
  for (const Resource& resource : resources) {
    all.push_back(resource);
    std::ranges::copy(resource.parts, std::back_inserter(all));
  }
  return all;
}

std::string_view name_of(Resource::Type type) {
  constexpr std::array<std::string_view, 7> kNames = {"stage",   "thread", "engine", "cpus",
                                                      "buffers", "quota",  "rank"};
  return kNames[static_cast<size_t>(type)];
}

std::string_view name_of(Limit limit) {
  constexpr std::array<std::string_view, 9> kNames = {"bottleneck", "buffers",       "quota",
                                                      "rank",       "one_at_a_time", "in_flight",
                                                      "source",     "clock",         "unknown"};
  return kNames[static_cast<size_t>(limit)];
}

std::vector<Throughput> find_throughput(const Index& index) {
  const Units& units = index.units;
  std::vector<std::pair<ptrdiff_t, std::span<const UnitId>>> streams;
  for (const std::vector<UnitId>& frames : units.streams) {
    const ptrdiff_t complete =
        std::ranges::count_if(frames, [&](UnitId id) { return units[id].is_complete(); });
    if (complete >= 3) streams.emplace_back(complete, frames);
  }
  std::ranges::sort(streams, {}, [&](const auto& stream) {
    return std::pair(-stream.first, units[stream.second.front()].stream);
  });

  const Watched watched = find_watched(index);
  Edges collectives;
  link_collectives(index, collectives);
  std::vector<Throughput> all;
  for (const auto& [complete, frames] : streams | std::views::take(kMostStreams)) {
    if (auto throughput =
            survey_stream(index, frames, without_pauses(index, frames, watched), collectives))
      all.push_back(*std::move(throughput));
  }
  std::ranges::sort(all, {}, &Throughput::stream);
  return all;
}

}  // namespace weft::explain
