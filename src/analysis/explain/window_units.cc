// Units that are made from slices, in a window. They are found in the whole trace, so that they
// have the same edges and numbers in every window.
#include <algorithm>

#include "analysis/explain/loops.h"
#include "base/hash_map.h"
#include "trace/query/interludes.h"

namespace weft::explain {
namespace {

/// The slice of `window` that begins a unit of the whole trace, if the unit is all there. The
/// names that it may have are in order.
SliceId first_slice_of(const Unit& unit, std::span<const StringId> names, bool is_round,
                       const Trace& window) {
  if (is_round && unit.end() > window.end) return {};
  const std::span begins = window.slices.column<&Slice::ts>();
  SliceId found;
  for (const Timestamp& ts : std::ranges::equal_range(begins, unit.ts)) {
    const SliceId id(&ts - begins.data());
    const Slice slice = window.slices[id];
    if (!std::ranges::binary_search(names, slice.name) || slice.incomplete ||
        (!is_round && slice.dur != unit.dur))
      continue;
    // Tracks have the same ids, unless the files were read again.
    if (slice.track_id == unit.end_track) return id;
    if (!found) found = id;
  }
  return found;
}

/// Each rank counts its own steps. A profile's tracks have the same ids in a window.
ProcessId rank_of(TrackId track, const Units& units) {
  const Trace& window = units.all.trace;
  const bool is_rank =
      track.index() < window.tracks.size() && units.works_in_steps(window.tracks[track].utid);
  return is_rank ? window.tracks[track].upid : ProcessId();
}

/// Calls `visit(unit, number)` for the units of the whole trace that touch the window.
void for_each_in_window(const Units& whole, const Units& units, auto visit) {
  const Trace& window = units.all.trace;
  std::map<ProcessId, int64_t> counts;
  for (size_t position = 0; position < whole.all.size(); ++position) {
    const Unit unit = whole.all[position];
    const int64_t number = counts[rank_of(unit.end_track, units)]++;
    if (unit.end() >= window.start && unit.ts <= window.end) visit(unit, number);
  }
}

void take_over(const Units& whole, std::span<const StringId> names, Units& units) {
  const Trace& window = units.all.trace;
  StringId name;
  for_each_in_window(whole, units, [&](const Unit& unit, int64_t number) {
    const SliceId id =
        first_slice_of(unit, names, whole.source == UnitSource::kChosenRound, window);
    if (!id) return;
    if (!name) name = window.slices[id].name;
    units.turns.at<&Turn::dur>(add_unit(window.slices[id], units)) = unit.dur;
    units.all.numbers.push_back(number);
  });
  name_units(name, whole.source, units);
}

/// Calls `visit` with the slices of these names in the whole trace, as units.
void with_instances(std::span<const StringId> names, const Trace& window, auto visit) {
  const Trace whole = window.outside.slices_named(window, names);
  std::vector<StringId> same_names;
  for (const StringId name : names) same_names.push_back(whole.strings.find(window.strings[name]));
  Units all(whole);
  take_instances(same_names, UnitSource::kNamedSlice, all);
  visit(all);
}

/// The tasks that tell a profile's steps are only the window's. So its steps are found there, and
/// take the numbers of the slices that they begin with, if each such slice begins one.
void take_steps_in_window(Units& units) {
  take_repeats({}, units);
  if (units.source == UnitSource::kNone) return;
  std::map<std::pair<TrackId, Timestamp>, int64_t> known;
  with_instances({&units.all.slice_name, 1}, units.all.trace, [&](const Units& whole) {
    for_each_in_window(whole, units, [&](const Unit& unit, int64_t number) {
      known[{unit.end_track, unit.ts}] = number;
    });
  });
  if (known.size() > units.all.size() + units.step_processes.size()) return;
  std::vector<int64_t> numbers;
  for (size_t position = 0; position < units.all.size(); ++position) {
    const auto found = known.find({units.all[position].end_track, units.all[position].ts});
    if (found == known.end()) return;
    numbers.push_back(found->second);
  }
  units.all.numbers = std::move(numbers);
}

}  // namespace

void take_slices_in_window(std::span<const StringId> names, Units& units) {
  with_instances(names, units.all.trace,
                 [&](const Units& whole) { take_over(whole, names, units); });
}

void take_repeats_in_window(const TimeIdle& time_idle, Units& units) {
  if (units.has_step_processes()) return take_steps_in_window(units);
  const Trace& window = units.all.trace;
  // The loop is sought among the names that the window has whole, and within no slice that repeats.
  struct Sample {
    int count = 0;
    double total = 0;
    double idle = 0;
  };
  HashMap<std::string_view, Sample> samples;
  std::vector<StringId> names;
  const std::vector<uint32_t> counts = count_each(window.slices.column<&Slice::name>(), window);
  std::vector<bool> covers(window.slices.size());
  const InterludeReader interlude_of(window);
  for (const SliceId id : window.slices.ids()) {
    const Slice slice = window.slices[id];
    if (interlude_of(slice) != Interlude::kNone) continue;
    const bool is_covered = slice.parent_id && covers[slice.parent_id.index()];
    covers[id.index()] = is_covered || (slice.name && counts[slice.name.index()] >= kLeastRepeats);
    if (is_covered || !slice.name || slice.ts < window.start || slice.ts + slice.dur > window.end)
      continue;
    Sample& sample = samples[window.strings[slice.name]];
    if (sample.count == 0) names.push_back(slice.name);
    if (++sample.count > kIdleSamples || !time_idle) continue;
    sample.total += static_cast<double>(slice.dur);
    sample.idle += static_cast<double>(time_idle(slice));
  }
  if (names.empty()) return;
  std::ranges::sort(names);

  const auto seek_among = [&](std::span<const StringId> candidates) {
    const Trace whole = window.outside.slices_named(window, candidates);
    const auto as_in_window = [&](const Slice& slice) {
      const Sample& sample =
          samples[window.strings[window.strings.find(whole.strings[slice.name])]];
      return static_cast<Duration>(static_cast<double>(slice.dur) * sample.idle /
                                   std::max(sample.total, 1.0));
    };
    Units all(whole);
    take_loop(time_idle ? TimeIdle(as_in_window) : TimeIdle(), all);
    const StringId name = window.strings.find(whole.strings[all.all.slice_name]);
    take_over(all, {&name, 1}, units);
  };
  seek_among(names);
  if (!units.all.empty()) return;
  // That loop has no round in the window, which may have one of its own.
  Units own(window);
  const TrackId track = take_loop(time_idle, own);
  if (!own.all.empty()) {
    seek_among({&own.all.slice_name, 1});
  } else if (track) {
    take_whole_run(track, units);
  }
}

}  // namespace weft::explain
