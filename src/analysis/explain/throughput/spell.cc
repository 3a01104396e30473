#include "analysis/explain/throughput/spell.h"

#include <set>

#include "analysis/percentile.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

/// The end of a unit's last turn, if the device goes on with it from there; else its own end.
Timestamp end_on_host(const Index& index, UnitId id) {
  const Unit unit = index.units[id];
  Timestamp end = unit.end();
  if (!unit.last_task) return end;
  for (const Work& work : index.work_of(id)) {
    if (work.turn && work.end > unit.begin()) end = work.end;
  }
  return end;
}

/// A backlog that lasts for a good part of the run would be lost in the mean of the whole.
std::span<const UnitId> longest_backlog(const Units& units, std::span<const UnitId> frames) {
  const auto overlap = [&](UnitId one, UnitId next) { return units[next].ts < units[one].end(); };
  if (std::ranges::adjacent_find(frames, overlap) == frames.end()) return frames;
  std::vector<Duration> durations;
  durations.reserve(frames.size());
  for (const UnitId id : frames) durations.push_back(units[id].dur);
  const Duration quick = percentile(std::span(durations), 10);
  std::span<const UnitId> longest;
  for (size_t first = 0, next = 1; next < frames.size(); ++next) {
    if (units[frames[next]].dur / 2 <= quick || !overlap(frames[next - 1], frames[next]))
      first = next;
    if (next - first >= longest.size()) longest = frames.subspan(first, next - first + 1);
  }
  const bool is_a_good_part = longest.size() >= std::max<size_t>(10, frames.size() / 5) &&
                              longest.size() < frames.size() - frames.size() / 4;
  return is_a_good_part ? longest : frames;
}

/// How many of `beat_of(frame)` come in a second; 0 if that is unknown.
double rate_of(const Index& index, std::span<const UnitId> frames, const Coverage& pauses,
               auto beat_of) {
  const auto beats =
      frames | std::views::transform([&](UnitId id) { return beat_of(index.units[id]); });
  const auto [first, last] = std::ranges::minmax(beats, {}, &Beat::ts);
  const Interval whole{first.ts, last.ts};
  const Duration active = whole.length() - pauses.within(whole);
  if (active == 0) return 0;
  // The first and the last then say it all, and there may be millions between them.
  if (index.losses.empty()) return real(frames.size() - 1) * kSecond / real(active);
  std::vector<Beat> list(beats.begin(), beats.end());
  if (!std::ranges::is_sorted(list, {}, &Beat::ts)) std::ranges::stable_sort(list, {}, &Beat::ts);
  return pace_of(index.trace, list).rate_hz.value_or(0) * (real(whole.length()) / real(active));
}

double rate_of_ends(const Index& index, std::span<const UnitId> frames, const Coverage& pauses) {
  const Timestamp first_end = index.units[frames.front()].end();
  return rate_of(index, frames, pauses, [&](const Unit& unit) {
    return Beat{std::max(first_end, unit.end()),
                unit.end_track ? index.trace.tracks[unit.end_track].utid : ThreadId()};
  });
}

}  // namespace

Watched find_watched(const Index& index) {
  const Trace& trace = index.trace;
  std::set<ThreadId> threads;
  for (const ThreadId thread : trace.frames.column<&Frame::begin_utid>()) threads.insert(thread);
  for (const ThreadId thread : trace.threads.ids()) {
    if (index.is_in_pipeline(thread)) threads.insert(thread);
  }
  return {watched_time(trace, std::vector(threads.begin(), threads.end())), watched_time(trace),
          watched_time_of_kernel(trace)};
}

double rate_of_begins(const Index& index, std::span<const UnitId> frames, const Coverage& pauses) {
  return rate_of(index, frames, pauses,
                 [](const Unit& unit) { return Beat{unit.ts, unit.begin_thread}; });
}

Spell choose_spell(const Index& index, std::span<const UnitId> all,
                   std::span<const UnitId> complete, const Watched& watched) {
  const Units& units = index.units;
  const std::span<const UnitId> frames = longest_backlog(units, complete);
  Spell spell{
      frames,
      {std::ranges::lower_bound(all, frames.front()), std::ranges::upper_bound(all, frames.back())},
      frames.size() < complete.size()};
  Utilisation occupied(watched.pipeline, {kMinTimestamp, kMaxTimestamp});
  double sum = 0;
  for (const UnitId id : frames) {
    const Interval flight{units[id].begin(), units[id].end()};
    sum += real(watched.pipeline.within(flight));
    occupied.add(flight);
  }
  spell.bounds = {units[frames.front()].begin(), occupied.last_gap().from};
  if (const Duration span = watched.pipeline.within(spell.bounds); span != 0) {
    spell.frames_in_flight = sum / real(span);
    spell.occupied = real(watched.pipeline.total() - occupied.idle()) / real(span);
  }
  spell.begins_hz = rate_of_begins(index, frames, watched.pauses);
  const double ends_hz = rate_of_ends(index, frames, watched.pauses);
  // The first step that ends with its device work fills the pipeline, and so is longer than a
  // period.
  const bool is_by_ends = ends_hz < spell.begins_hz || units[frames.front()].last_task;
  spell.ends_hz = ends_hz != 0 && is_by_ends ? ends_hz : spell.begins_hz;
  const Duration tail = units[frames.back()].end() - end_on_host(index, frames.back());
  spell.host_bounds = {spell.bounds.from, std::max(spell.bounds.from, spell.bounds.to - tail)};
  return spell;
}

}  // namespace weft::explain
