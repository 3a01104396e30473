// Units for a trace without frames.
#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "analysis/explain/units.h"
#include "base/error.h"
#include "base/text.h"
#include "trace/query/totals.h"

namespace weft::explain {

std::vector<uint32_t> count_by_name(const Trace& trace) {
  std::vector<uint32_t> counts(trace.strings.size());
  for (const StringId name : trace.slices.column<&Slice::name>()) {
    if (name) ++counts[name.index()];
  }
  return counts;
}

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
}

void take_instances(StringId name, UnitSource source, Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<Timestamp> covered_until(trace.tracks.size(), kMinTimestamp);
  for (const SliceId id : trace.slices.ids()) {
    const Slice slice = trace.slices[id];
    if (slice.name != name || slice.incomplete) continue;
    Timestamp& until = covered_until[slice.track_id.index()];
    if (slice.ts + slice.dur <= until) continue;
    until = slice.ts + slice.dur;
    add_unit(slice, units);
  }
  name_units(name, source, units);
}

namespace {

std::string suggest_names(const Trace& trace, std::string_view wanted) {
  const std::vector<uint32_t> counts = count_by_name(trace);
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

/// Those of one name.
struct Instances {
  StringId name;
  int64_t count = 0;
  Duration total = 0;
  Duration pauses = 0;  // before each, on its track
  // The first, on the first track that has any.
  TrackId first_track;
  Timestamp first_ts;
};

/// The slices that repeat, and lie within none that does.
class Repeats {
 public:
  explicit Repeats(const Trace& trace) : trace_(trace), numbers_(count_by_name(trace)) {
    for (uint32_t& count : numbers_) count = count < kLeastRepeats ? 0 : names_++;
    // What is on no stack, such as a stall or a request in flight, is nobody's loop.
    std::vector<Timestamp> covered_until;
    for (const TrackKind kind : trace.tracks.column<&Track::kind>())
      covered_until.push_back(kind == TrackKind::kAsync ? kMaxTimestamp : kMinTimestamp);
    slices_.reserve(trace.slices.size());
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      Timestamp& until = covered_until[slice.track_id.index()];
      if (slice.ts < until || slice.incomplete || !slice.name || number_of(id) == 0) continue;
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

  /// In order of time, and those that begin together in order of their tracks.
  std::span<const SliceId> slices() const { return slices_; }

  std::vector<Instances> tally() const {
    std::vector<Instances> names(names_);
    std::vector<MaybeTime> last_ends(trace_.tracks.size());
    for (const SliceId id : slices_) {
      const Slice slice = trace_.slices[id];
      MaybeTime& last_end = last_ends[slice.track_id.index()];
      Instances& instances = names[number_of(id)];
      if (slice.track_id < instances.first_track) {
        instances.name = slice.name;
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

  /// A slice that polls, or waits for the next picture, is the pause between frames. Where there is
  /// next to no other work, though, sleep must stand for it.
  void drop_idle(const TimeIdle& time_idle) {
    struct Sample {
      int64_t count = 0;
      int64_t idle = 0;
      double total = 0;
      bool is_idle() const { return 2 * idle > std::min<int64_t>(count, kIdleSamples); }
    };
    std::vector<Sample> names(names_);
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

  /// Returns whether any other track had slices.
  bool keep_tracks_of(StringId name) {
    std::vector<uint8_t> is_kept(trace_.tracks.size());
    const auto track_of = [&](SliceId id) { return trace_.slices[id].track_id.index(); };
    for (const SliceId id : slices_) {
      if (trace_.slices[id].name == name) is_kept[track_of(id)] = 1;
    }
    return std::erase_if(slices_, [&](SliceId id) { return is_kept[track_of(id)] == 0; }) != 0;
  }

 private:
  uint32_t number_of(SliceId id) const { return numbers_[trace_.slices[id].name.index()]; }

  const Trace& trace_;
  /// By string: from 1 up for the names that repeat, and else 0.
  std::vector<uint32_t> numbers_;
  uint32_t names_ = 1;
  std::vector<SliceId> slices_;
};

/// Of the slices that come as often as `costliest`: the one after a clear pause, or else the first.
StringId start_of_round(std::span<const Instances> names, StringId costliest) {
  const Instances& anchor = *std::ranges::find(names, costliest, &Instances::name);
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

void take_rounds(const Repeats& repeats, StringId start, Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<TurnId> rounds(trace.tracks.size());
  for (const SliceId id : repeats.slices()) {
    const Slice slice = trace.slices[id];
    TurnId& round = rounds[slice.track_id.index()];
    if (slice.name == start) round = add_unit(slice, units);
    if (round) units.turns.at<&Turn::dur>(round) = slice.ts + slice.dur - units.turns[round].ts;
  }
  name_units(start, UnitSource::kChosenRound, units);
}

}  // namespace

void take_slices(const std::string& name, Units& units) {
  const Trace& trace = units.all.trace;
  if (const StringId id = trace.strings.find(name); id && trace.outside.slices_named) {
    take_slices_in_window(id, units);
  } else if (id) {
    take_instances(id, UnitSource::kNamedSlice, units);
  }
  if (units.all.empty()) {
    throw Error(
        fmt::format("no complete slice is named \"{}\"{}", name, suggest_names(trace, name)));
  }
}

void take_repeats(const TimeIdle& time_idle, Units& units) {
  std::optional<Repeats> repeats(units.all.trace);
  if (time_idle) repeats->drop_idle(time_idle);
  std::vector<Instances> names = repeats->tally();
  const auto most = std::ranges::max_element(names, {}, [](const Instances& instances) {
    return instances.count < kLeastRepeats ? -1 : instances.total;
  });
  if (most == names.end() || most->count < kLeastRepeats) return;
  const StringId costliest = most->name;

  // The loop is on the tracks of that slice, and may have no slice around it.
  if (names.size() > 1 && repeats->keep_tracks_of(costliest)) names = repeats->tally();
  if (names.size() > 1) return take_rounds(*repeats, start_of_round(names, costliest), units);
  repeats.reset();
  take_instances(costliest, UnitSource::kChosenSlice, units);
}

}  // namespace weft::explain
