// Units that are made from slices.
#include <fmt/core.h>
#include <fnmatch.h>

#include <utility>

#include "analysis/explain/loops.h"
#include "analysis/explain/units.h"
#include "base/error.h"
#include "base/text.h"

namespace weft::explain {
namespace {

std::string suggest_names(const Trace& trace, std::span<const uint32_t> counts,
                          std::string_view wanted) {
  const std::string loose = to_lower(trim(wanted));
  std::vector<std::pair<int64_t, StringId>> names;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const std::string_view name = trace.strings[StringId(i)];
    if (to_lower(name) == loose && name != wanted)
      return fmt::format("; did you mean \"{}\"?", name);
    names.emplace_back(-int64_t{counts[i]}, StringId(i));
  }
  std::ranges::sort(names);
  std::string list;
  for (const auto& [count, name] : names | std::views::take(5)) {
    list +=
        fmt::format("{}\"{}\"", list.empty() ? "; the commonest are " : ", ", trace.strings[name]);
  }
  return list;
}

/// The name itself, if a slice has it, and else all that match it as a glob.
std::vector<StringId> match_names(const std::string& pattern, const Trace& trace,
                                  std::span<const uint32_t> counts) {
  // Slices outside a window count too, since they give the numbers.
  const auto is_name = [&](StringId id) {
    return id && (trace.outside.slices_named || counts[id.index()] != 0);
  };
  if (const StringId literal = trace.strings.find(pattern); is_name(literal)) return {literal};
  std::vector<StringId> names;
  for (size_t i = 0; i < counts.size(); ++i) {
    const StringId id(i);
    if (is_name(id) && fnmatch(pattern.c_str(), std::string(trace.strings[id]).c_str(), 0) == 0)
      names.push_back(id);
  }
  return names;
}

}  // namespace

TurnId add_unit(const Slice& slice, Units& units) {
  const ThreadId thread = units.all.trace.tracks[slice.track_id].utid;
  const UnitId unit(units.all.size());
  units.all.links.add(
      {.other_track = slice.track_id == units.all.track_of(thread) ? TrackId() : slice.track_id});
  return units.turns.add({slice.ts, slice.dur, thread, unit});
}

void name_units(StringId name, UnitSource source, Units& units) {
  if (units.all.empty()) return;
  units.source = source;
  units.all.slice_name = name;
  const std::span<const UnitId> ids = units.turns.column<&Turn::unit>();
  units.streams.emplace_back(ids.begin(), ids.end());
  if (units.has_step_processes()) add_passes(units);
}

void take_instances(std::span<const StringId> names, UnitSource source, Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<uint8_t> is_wanted(trace.strings.size());
  for (const StringId name : names) is_wanted[name.index()] = 1;
  StringId first_name;
  // A profiler may show a thread's slice again beside the device, on an async track.
  for (const bool is_async : {false, true}) {
    if (first_name) break;
    std::vector<Timestamp> covered_until;
    for (const TrackKind kind : trace.tracks.column<&Track::kind>())
      covered_until.push_back((kind == TrackKind::kAsync) == is_async ? kMinTimestamp
                                                                      : kMaxTimestamp);
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      if (!slice.name || is_wanted[slice.name.index()] == 0 || slice.incomplete) continue;
      Timestamp& until = covered_until[slice.track_id.index()];
      if (slice.ts + slice.dur <= until) continue;
      until = slice.ts + slice.dur;
      if (!first_name) first_name = slice.name;
      add_unit(slice, units);
    }
  }
  name_units(first_name, source, units);
}

void take_slices(const std::string& pattern, Units& units) {
  const Trace& trace = units.all.trace;
  const std::vector<uint32_t> counts = count_each(trace.slices.column<&Slice::name>(), trace);
  const std::vector<StringId> names = match_names(pattern, trace, counts);
  if (trace.outside.slices_named && !names.empty()) {
    take_slices_in_window(names, units);
  } else {
    take_instances(names, UnitSource::kNamedSlice, units);
  }
  if (units.all.empty()) {
    throw Error(fmt::format("no complete slice is named \"{}\"{}", pattern,
                            suggest_names(trace, counts, pattern)));
  }
  units.titles[units.all.slice_name] = pattern;
}

}  // namespace weft::explain
