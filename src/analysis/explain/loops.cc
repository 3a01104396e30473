#include "analysis/explain/loops.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "trace/query/interludes.h"
#include "trace/query/totals.h"

namespace weft::explain {
namespace {

bool has_norm(std::span<const RoundSample> rounds) {
  std::vector<Duration> durations;
  for (const RoundSample& round : rounds) durations.push_back(round.dur);
  std::ranges::sort(durations);
  const auto span = static_cast<size_t>(kNormalShare * static_cast<double>(durations.size()));
  for (size_t i = 0; i + span < durations.size(); ++i) {
    if (durations[i + span] / 2 <= durations[i]) return true;
  }
  return false;
}

std::vector<RoundSample> sample_rounds(const Repeats& repeats, std::span<const Round> rounds) {
  std::vector<RoundSample> samples;
  for (size_t i = 0; i < rounds.size(); i += 1 + rounds.size() / kRoundSamples) {
    RoundSample& sample = samples.emplace_back(RoundSample{rounds[i].dur});
    const TrackId track = repeats.slice_at(rounds[i].position).track_id;
    const size_t beyond =
        std::min(repeats.slices().size(), rounds[i].position + kMostSlicesSampled);
    for (size_t at = rounds[i].position; at < beyond && sample.names.size() < rounds[i].size;
         ++at) {
      if (repeats.slice_at(at).track_id == track) sample.names.push_back(repeats.name_at(at));
    }
  }
  return samples;
}

bool covers_run(std::span<const Round> rounds, std::span<const Instances> names) {
  double covered = 0;
  double all = 0;
  for (const Round& round : rounds) covered += static_cast<double>(round.dur);
  for (const Instances& instances : names) all += static_cast<double>(instances.total);
  return covered >= kLeastCover * all;
}

}  // namespace

std::vector<uint32_t> count_each(std::span<const StringId> names, const Trace& trace) {
  std::vector<uint32_t> counts(trace.strings.size());
  for (const StringId name : names) {
    if (name) ++counts[name.index()];
  }
  return counts;
}

Repeats::Repeats(const Trace& trace, std::span<const StringId> names)
    : trace_(trace), names_(names), numbers_(count_each(names, trace)) {
  for (uint32_t& count : numbers_) count = count < kLeastRepeats ? 0 : count_++;
  // What is on no stack, such as a stall or a request in flight, is nobody's loop.
  std::vector<Timestamp> covered_until;
  for (const TrackKind kind : trace.tracks.column<&Track::kind>())
    covered_until.push_back(kind == TrackKind::kAsync ? kMaxTimestamp : kMinTimestamp);
  slices_.reserve(trace.slices.size());
  const InterludeReader interlude_of(trace);
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    Timestamp& until = covered_until[slice.track_id.index()];
    if (slice.ts < until || slice.incomplete || !names[id.index()] || number_of(id) == 0 ||
        interlude_of(slice) != Interlude::kNone)
      continue;
    until = slice.ts + slice.dur;
    slices_.push_back(id);
  }
  for (auto first = slices_.begin(); first != slices_.end();) {
    const auto next = std::find_if(first, slices_.end(), [&](SliceId id) {
      return trace.slices[id].ts != trace.slices[*first].ts;
    });
    if (next - first > 1)
      std::ranges::stable_sort(first, next, {},
                               [&](SliceId id) { return trace.slices[id].track_id; });
    first = next;
  }
}

std::vector<Instances> Repeats::tally() const {
  std::vector<Instances> names(count_);
  std::vector<MaybeTime> last_ends(trace_.tracks.size());
  for (const SliceId id : slices_) {
    const Slice slice = trace_.slices[id];
    MaybeTime& last_end = last_ends[slice.track_id.index()];
    Instances& instances = names[number_of(id)];
    if (slice.track_id < instances.first_track) {
      instances.name = names_[id.index()];
      instances.first_track = slice.track_id;
      instances.first_ts = slice.ts;
    }
    ++instances.count;
    instances.total = saturating_add(instances.total, slice.dur);
    instances.pauses = saturating_add(instances.pauses, slice.ts - last_end.value_or(slice.ts));
    last_end = slice.ts + slice.dur;
  }
  std::erase_if(names, [](const Instances& instances) { return instances.count == 0; });
  return names;
}

void Repeats::drop_idle(const TimeIdle& time_idle) {
  struct Sample {
    int64_t count = 0;
    int64_t idle = 0;
    double total = 0;
    bool is_idle() const { return 2 * idle > std::min<int64_t>(count, kIdleSamples); }
  };
  std::vector<Sample> names(count_);
  for (const SliceId id : slices_) {
    const Duration dur = trace_.slices[id].dur;
    Sample& sample = names[number_of(id)];
    if (++sample.count <= kIdleSamples && time_idle(trace_.slices[id]) > dur - dur / 10)
      ++sample.idle;
    sample.total += static_cast<double>(dur);
  }
  double idle = 0;
  double work = 0;
  for (const Sample& sample : names) (sample.is_idle() ? idle : work) += sample.total;
  if (idle == 0 || work < idle / 50) return;
  std::erase_if(slices_, [&](SliceId id) { return names[number_of(id)].is_idle(); });
}

bool Repeats::keep_tracks_of(StringId name) {
  std::vector<uint8_t> is_kept(trace_.tracks.size());
  const auto track_of = [&](SliceId id) { return trace_.slices[id].track_id.index(); };
  for (const SliceId id : slices_) {
    if (names_[id.index()] == name) is_kept[track_of(id)] = 1;
  }
  return std::erase_if(slices_, [&](SliceId id) { return is_kept[track_of(id)] == 0; }) != 0;
}

std::vector<Round> Repeats::cut(const std::function<bool(size_t)>& begins_round) const {
  std::vector<size_t> last_starts(trace_.tracks.size(), SIZE_MAX);
  std::vector<bool> starts(slices_.size());
  for (size_t position = 0; position < slices_.size(); ++position) {
    if (!begins_round(position)) continue;
    starts[position] = true;
    last_starts[slice_at(position).track_id.index()] = position;
  }

  std::vector<Round> rounds;
  std::vector<size_t> open(trace_.tracks.size(), SIZE_MAX);
  std::vector<bool> is_in_loop(count_);
  uint32_t least = UINT32_MAX;  // slices in a round that another follows
  uint32_t most = 0;
  Duration shortest = kMaxDuration;
  for (size_t position = 0; position < slices_.size(); ++position) {
    const Slice slice = slice_at(position);
    size_t& own = open[slice.track_id.index()];
    if (starts[position]) {
      if (own != SIZE_MAX) {
        least = std::min(least, rounds[own].size);
        most = std::max(most, rounds[own].size);
        shortest = std::min(shortest, rounds[own].dur);
      }
      own = rounds.size();
      rounds.push_back({static_cast<uint32_t>(position), 1, slice.dur});
    } else if (own != SIZE_MAX) {
      Round& round = rounds[own];
      const uint32_t name = number_of(slices_[position]);
      if (round.position != last_starts[slice.track_id.index()]) {
        is_in_loop[name] = true;
      } else if (most != 0 && (!is_in_loop[name] || round.size >= most)) {
        continue;
      }
      ++round.size;
      round.dur = slice.ts + slice.dur - slice_at(round.position).ts;
    }
  }
  std::erase_if(rounds, [&](const Round& round) {
    return most != 0 && 2 * round.size <= least && round.dur < shortest / 2;
  });
  return rounds;
}

StringId costliest_of(std::span<const Instances> names) {
  const auto most = std::ranges::max_element(names, {}, [](const Instances& instances) {
    return instances.count < kLeastRepeats ? -1 : instances.total;
  });
  return most == names.end() || most->count < kLeastRepeats ? StringId() : most->name;
}

StringId start_of_round(std::span<const Instances> names, StringId anchor_name) {
  const Instances& anchor = *std::ranges::find(names, anchor_name, &Instances::name);
  const Instances* first = &anchor;
  const Instances* after_pause = &anchor;
  for (const Instances& instances : names) {
    if (std::abs(instances.count - anchor.count) > 1 + anchor.count / 20) continue;
    if (instances.first_ts < first->first_ts) first = &instances;
    if (instances.pauses > after_pause->pauses) after_pause = &instances;
  }
  const bool is_clear = after_pause->pauses / 2 > first->pauses + anchor.total / 20;
  return is_clear ? after_pause->name : first->name;
}

bool repeats_same_work(std::span<const RoundSample> rounds) {
  struct Use {
    double rounds = 0;
    const RoundSample* last = nullptr;
  };
  std::map<StringId, Use> uses;
  for (const RoundSample& round : rounds) {
    for (const StringId name : round.names) {
      if (std::exchange(uses[name].last, &round) != &round) ++uses[name].rounds;
    }
  }
  const auto count = static_cast<double>(rounds.size());
  const auto is_usual = [&](StringId name) {
    return uses[name].rounds > 1 && uses[name].rounds >= kUsualShare * count;
  };
  double alike_rounds = 0;
  double alike_work = 0;
  double work = 0;
  for (const RoundSample& round : rounds) {
    const auto size = static_cast<double>(round.names.size());
    const auto usual = static_cast<double>(std::ranges::count_if(round.names, is_usual));
    work += size;
    if (usual == 0 || usual < kAlikeShare * size) continue;
    ++alike_rounds;
    alike_work += size;
  }
  return alike_rounds >= kLeastCover * count && alike_work >= kLeastCover * work &&
         has_norm(rounds);
}

void take_rounds(const Repeats& repeats, std::span<const Round> rounds, Units& units) {
  for (const Round& round : rounds) {
    Slice slice = repeats.slice_at(round.position);
    slice.dur = round.dur;
    add_unit(slice, units);
  }
  const bool are_slices = rounds.size() == repeats.slices().size();
  name_units(repeats.name_at(rounds.front().position),
             are_slices ? UnitSource::kChosenSlice : UnitSource::kChosenRound, units);
}

TrackId take_loop(const TimeIdle& time_idle, Units& units) {
  if (units.has_step_processes()) {
    take_steps_of_hosts(units);
    return {};
  }
  const Trace& trace = units.all.trace;
  std::optional<Repeats> repeats(std::in_place, trace, trace.slices.column<&Slice::name>());
  if (time_idle) repeats->drop_idle(time_idle);
  std::vector<Instances> names = repeats->tally();
  const StringId costliest = costliest_of(names);
  if (!costliest) return {};
  const TrackId track = std::ranges::find(names, costliest, &Instances::name)->first_track;

  // The loop is on the tracks of that slice, and may have no slice around it.
  if (names.size() > 1 && repeats->keep_tracks_of(costliest)) names = repeats->tally();
  if (names.size() == 1) {
    std::vector<RoundSample> samples;
    const size_t count = repeats->slices().size();
    for (size_t i = 0; i < count; i += 1 + count / kRoundSamples)
      samples.push_back({repeats->slice_at(i).dur});
    repeats.reset();
    if (has_norm(samples)) take_instances({&costliest, 1}, UnitSource::kChosenSlice, units);
  } else if (trace.tracks[track].kind == TrackKind::kEngine) {
    take_steps_of_engines(*repeats, units);
  } else {
    const StringId start = start_of_round(names, costliest);
    const std::vector<Round> rounds =
        repeats->cut([&](size_t position) { return repeats->name_at(position) == start; });
    if (covers_run(rounds, names) && repeats_same_work(sample_rounds(*repeats, rounds)))
      take_rounds(*repeats, rounds, units);
  }
  return track;
}

void take_whole_run(TrackId track, Units& units) {
  const Trace& trace = units.all.trace;
  struct Run {
    Slice whole{.ts = kMaxTimestamp};
    Slice longest;
  };
  std::map<ProcessId, Run> runs;
  const InterludeReader interlude_of(trace);
  for (const Slice slice : trace.slices.rows()) {
    if (interlude_of(slice) != Interlude::kNone) continue;
    const ThreadId thread = trace.tracks[slice.track_id].utid;
    if (!slice.name || (track ? slice.track_id != track : !units.works_in_steps(thread))) continue;
    auto& [whole, longest] = runs[trace.tracks[slice.track_id].upid];
    whole.ts = std::min(whole.ts, slice.ts);
    whole.dur = std::max(whole.dur, slice.ts + slice.dur - whole.ts);
    if (!longest.name || slice.dur > longest.dur) longest = slice;
    whole.track_id = longest.track_id;
  }
  // The thread that launches first leads the others.
  for (const TaskId id : trace.tasks.ids() | std::views::reverse) {
    const ThreadId thread = trace.tasks[id].submit_utid;
    const auto run =
        units.works_in_steps(thread) ? runs.find(trace.threads[thread].upid) : runs.end();
    if (run != runs.end()) run->second.whole.track_id = units.all.track_of(thread);
  }
  if (runs.empty()) return;

  std::vector<Slice> wholes;
  wholes.reserve(runs.size());
  for (const auto& [process, run] : runs) wholes.push_back(run.whole);
  std::ranges::stable_sort(wholes, {}, &Slice::ts);
  // Ranks get streams of their own by their devices. In one stream, they would be compared.
  if (trace.tasks.empty()) wholes.resize(1);
  for (const Slice& whole : wholes) add_unit(whole, units);
  const auto& [whole, longest] = runs.begin()->second;
  name_units(longest.name, UnitSource::kNone, units);
  if (longest.dur < whole.dur) units.titles[longest.name] = "whole run";
}

void take_repeats(const TimeIdle& time_idle, Units& units) {
  const TrackId track = take_loop(time_idle, units);
  if (units.all.empty() && (track || units.has_step_processes())) take_whole_run(track, units);
}

}  // namespace weft::explain
