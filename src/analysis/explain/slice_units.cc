// Units for a trace without frames.
#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "analysis/explain/units.h"
#include "analysis/spread.h"
#include "base/error.h"
#include "base/text.h"

namespace weft::explain {
namespace {

/// Fewer instances than this give no typical one.
constexpr int64_t kLeastRepeats = 5;

struct Instances {
  int64_t count = 0;
  Duration total = 0;
  Duration pauses = 0;  // before each, on its track
  Timestamp first_ts;
};

std::vector<int64_t> count_by_name(const Trace& trace) {
  std::vector<int64_t> counts(trace.strings.size());
  for (const StringId name : trace.slices.column<&Slice::name>()) {
    if (name) ++counts[name.index()];
  }
  return counts;
}

class UnitList {
 public:
  UnitList(const Trace& trace, StringId name) : trace_(trace), name_(name) {}

  void add(TrackId track, Timestamp ts, Timestamp end) {
    units_.all.push_back({.stream = name_,
                          .ts = ts,
                          .dur = end - ts,
                          .begin_thread = trace_.tracks[track].utid,
                          .end_track = track});
  }

  Units finish(UnitSource source) && {
    units_.source = units_.all.empty() ? UnitSource::kNone : source;
    std::ranges::stable_sort(units_.all, {}, &Unit::ts);
    std::vector<Turn> turns;
    for (size_t i = 0; i < units_.all.size(); ++i) {
      Unit& unit = units_.all[i];
      unit.number = static_cast<int64_t>(i);
      if (unit.begin_thread) turns.push_back({unit.ts, unit.dur, unit.begin_thread, UnitId(i)});
    }
    finish_units(trace_, std::move(turns), {}, units_);
    return std::move(units_);
  }

 private:
  const Trace& trace_;
  StringId name_;
  Units units_;
};

Units instances_of(const Trace& trace, StringId name, UnitSource source) {
  UnitList list(trace, name);
  std::vector<Timestamp> covered_until(trace.tracks.size(), kDawn);
  for (const Slice slice : trace.slices.rows()) {
    if (slice.name != name || slice.incomplete) continue;
    Timestamp& until = covered_until[slice.track_id.index()];
    if (slice.ts + slice.dur <= until) continue;
    until = slice.ts + slice.dur;
    list.add(slice.track_id, slice.ts, until);
  }
  return std::move(list).finish(source);
}

std::string suggest_names(const Trace& trace, std::string_view wanted) {
  const std::vector<int64_t> counts = count_by_name(trace);
  const std::string loose = to_lower(trim(wanted));
  std::vector<std::pair<int64_t, StringId>> names;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const std::string_view name = trace.strings[StringId(i)];
    if (to_lower(name) == loose && name != wanted)
      return fmt::format("; did you mean \"{}\"?", name);
    names.emplace_back(-counts[i], StringId(i));
  }
  std::ranges::sort(names);
  std::string list;
  for (const auto& [count, name] : names | std::views::take(5)) {
    list +=
        fmt::format("{}\"{}\"", list.empty() ? "; the commonest are " : ", ", trace.strings[name]);
  }
  return list;
}

/// For each track, the slices that repeat and lie within none that does.
std::vector<std::vector<SliceId>> outermost_repeats(const Trace& trace,
                                                    const Timeline<Slice>& slices) {
  const std::vector<int64_t> counts = count_by_name(trace);
  std::vector<std::vector<SliceId>> repeats(trace.tracks.size());
  for (size_t track = 0; track < repeats.size(); ++track) {
    // What is on no stack, such as a stall or a request in flight, is nobody's loop.
    if (trace.tracks[TrackId(track)].kind == TrackKind::kAsync) continue;
    Timestamp covered_until = kDawn;
    for (const SliceId id : slices.all(track)) {
      const Slice slice = trace.slices[id];
      if (slice.ts < covered_until || slice.incomplete || !slice.name ||
          counts[slice.name.index()] < kLeastRepeats) {
        continue;
      }
      covered_until = slice.ts + slice.dur;
      repeats[track].push_back(id);
    }
  }
  return repeats;
}

void tally(const Trace& trace, std::span<const SliceId> slices,
           std::map<StringId, Instances>& into) {
  MaybeTime last_end;
  for (const SliceId id : slices) {
    const Slice slice = trace.slices[id];
    Instances& instances = into[slice.name];
    if (instances.count++ == 0) instances.first_ts = slice.ts;
    instances.total = saturating_add(instances.total, slice.dur);
    instances.pauses = saturating_add(instances.pauses, slice.ts - last_end.value_or(slice.ts));
    last_end = slice.ts + slice.dur;
  }
}

/// A slice that polls, or waits for the next picture, is the pause between frames. Where there is
/// next to no other work, though, sleep must stand for it.
void drop_idle_slices(const Trace& trace, const std::function<Duration(const Slice&)>& time_idle,
                      std::vector<std::vector<SliceId>>& repeats) {
  struct Sample {
    int64_t count = 0;
    int64_t idle = 0;
    double total = 0;
    bool is_idle() const { return 2 * idle > std::min<int64_t>(count, 32); }
  };
  std::map<StringId, Sample> names;
  for (const SliceId id : repeats | std::views::join) {
    const Slice slice = trace.slices[id];
    Sample& sample = names[slice.name];
    if (++sample.count <= 32 && time_idle(slice) > slice.dur - slice.dur / 10) ++sample.idle;
    sample.total += static_cast<double>(slice.dur);
  }
  double idle = 0;
  double work = 0;
  for (const auto& [name, sample] : names) (sample.is_idle() ? idle : work) += sample.total;
  if (work < idle / 50) return;
  for (std::vector<SliceId>& track : repeats) {
    std::erase_if(track, [&](SliceId id) { return names[trace.slices[id].name].is_idle(); });
  }
}

/// Of the slices that come as often as `costliest`: the one after a clear pause, or else the first.
StringId start_of_round(const std::map<StringId, Instances>& names, StringId costliest) {
  const Instances& anchor = names.at(costliest);
  StringId first = costliest;
  StringId after_pause = costliest;
  for (const auto& [name, instances] : names) {
    if (std::abs(instances.count - anchor.count) > 1 + anchor.count / 20) continue;
    if (instances.first_ts < names.at(first).first_ts) first = name;
    if (instances.pauses > names.at(after_pause).pauses) after_pause = name;
  }
  const bool is_clear =
      names.at(after_pause).pauses / 2 > names.at(first).pauses + anchor.total / 20;
  return is_clear ? after_pause : first;
}

}  // namespace

Units units_per_slice(const Trace& trace, const std::string& name) {
  const StringId id = trace.strings.find(name);
  Units units = id ? instances_of(trace, id, UnitSource::kNamedSlice) : Units();
  if (units.all.empty()) {
    throw Error(
        fmt::format("no complete slice is named \"{}\"{}", name, suggest_names(trace, name)));
  }
  return units;
}

Units repeating_units(const Trace& trace, const Timeline<Slice>& slices,
                      const std::function<Duration(const Slice&)>& time_idle) {
  std::vector<std::vector<SliceId>> repeats = outermost_repeats(trace, slices);
  drop_idle_slices(trace, time_idle, repeats);
  std::map<StringId, Instances> names;
  for (const std::vector<SliceId>& track : repeats) tally(trace, track, names);
  std::erase_if(names, [](const auto& entry) { return entry.second.count < kLeastRepeats; });
  if (names.empty()) return {};
  const StringId costliest = std::ranges::max_element(names, {}, [](const auto& entry) {
                               return entry.second.total;
                             })->first;

  // The loop is on the tracks of that slice, and may have no slice around it.
  const auto name_of = [&](SliceId id) { return trace.slices[id].name; };
  std::erase_if(repeats, [&](const std::vector<SliceId>& track) {
    return std::ranges::find(track, costliest, name_of) == track.end();
  });
  names.clear();
  for (const std::vector<SliceId>& track : repeats) tally(trace, track, names);
  if (names.size() == 1) return instances_of(trace, costliest, UnitSource::kChosenSlice);

  const StringId start = start_of_round(names, costliest);
  UnitList list(trace, start);
  for (const std::vector<SliceId>& track : repeats) {
    for (auto first = std::ranges::find(track, start, name_of); first != track.end();) {
      const auto next = std::ranges::find(first + 1, track.end(), start, name_of);
      list.add(trace.slices[*first].track_id, trace.slices[*first].ts, slices.end_of(*(next - 1)));
      first = next;
    }
  }
  return std::move(list).finish(UnitSource::kChosenRound);
}

}  // namespace weft::explain
