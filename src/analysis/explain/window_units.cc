// Units that are made from slices, in a window. They are found in the whole trace, so that they
// have the same edges and numbers in every window.
#include <algorithm>

#include "analysis/explain/units.h"
#include "base/hash_map.h"

namespace weft::explain {
namespace {

/// The slice of `window` that begins a unit of the whole trace, if the unit is all there.
SliceId first_slice_of(const Unit& unit, StringId name, bool is_round, const Trace& window) {
  if (is_round && unit.end() > window.end) return {};
  const std::span begins = window.slices.column<&Slice::ts>();
  SliceId found;
  for (const Timestamp& ts : std::ranges::equal_range(begins, unit.ts)) {
    const SliceId id(&ts - begins.data());
    const Slice slice = window.slices[id];
    if (slice.name != name || slice.incomplete || (!is_round && slice.dur != unit.dur)) continue;
    // Tracks have the same ids, unless the files were read again.
    if (slice.track_id == unit.end_track) return id;
    if (!found) found = id;
  }
  return found;
}

void take_over(const Units& whole, Units& units) {
  if (whole.all.empty()) return;
  const Trace& window = units.all.trace;
  const StringId name = window.strings.find(whole.all.trace.strings[whole.all.slice_name]);
  for (size_t position = 0; position < whole.all.size(); ++position) {
    const Unit unit = whole.all[position];
    if (unit.end() < window.start || unit.ts > window.end) continue;
    const SliceId id = first_slice_of(unit, name, whole.source == UnitSource::kChosenRound, window);
    if (!id) continue;
    units.turns.at<&Turn::dur>(add_unit(window.slices[id], units)) = unit.dur;
    units.all.numbers.push_back(unit.number);
  }
  name_units(name, whole.source, units);
}

}  // namespace

void take_slices_in_window(StringId name, Units& units) {
  const Trace& window = units.all.trace;
  const Trace whole = window.outside.slices_named(window, {&name, 1});
  Units all(whole);
  take_instances(whole.strings.find(window.strings[name]), UnitSource::kNamedSlice, all);
  take_over(all, units);
}

void take_repeats_in_window(const TimeIdle& time_idle, Units& units) {
  const Trace& window = units.all.trace;
  // The loop is sought among the names that the window has whole, and within no slice that repeats.
  struct Sample {
    int count = 0;
    double total = 0;
    double idle = 0;
  };
  HashMap<std::string_view, Sample> samples;
  std::vector<StringId> names;
  const std::vector<uint32_t> counts = count_by_name(window);
  std::vector<bool> covers(window.slices.size());
  for (const SliceId id : window.slices.ids()) {
    const Slice slice = window.slices[id];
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
    take_repeats(time_idle ? TimeIdle(as_in_window) : TimeIdle(), all);
    take_over(all, units);
  };
  seek_among(names);
  if (!units.all.empty()) return;
  // That loop has no round in the window, which may have one of its own.
  Units own(window);
  take_repeats(time_idle, own);
  if (!own.all.empty()) seek_among({&own.all.slice_name, 1});
}

}  // namespace weft::explain
