#include "analysis/explain/throughput/pauses.h"

namespace weft::explain {
namespace {

/// Whether at least half of the frames begin as the one before ends.
bool runs_back_to_back(const Units& units, std::span<const UnitId> frames) {
  size_t prompt = 0;
  for (size_t i = 1; i < frames.size(); ++i) {
    const Unit before = units[frames[i - 1]];
    const Duration gap = units[frames[i]].begin() - before.end();
    prompt += gap >= 0 && real(gap) <= (1 - kNearlyAll) * real(before.dur);
  }
  return 2 * prompt + 1 >= frames.size();
}

/// Whether the thread begins and ends several frames in the gap between these two of a stream. For
/// a stream with a pace of its own, they must also abut, as the steps of a loop do: streams that
/// merely share a thread do limit each other.
bool has_other_loop(const Units& units, UnitId before, UnitId after, bool is_back_to_back) {
  const ThreadId thread = units[after].begin_thread;
  MaybeTime last_end;
  for (size_t position = before.index() + 1; position < after.index(); ++position) {
    const Unit other = units.all[position];
    if (other.begin_thread != thread || other.begin() < units[before].end() ||
        other.end() > units[after].begin())
      continue;
    if (last_end && (is_back_to_back || other.begin() == *last_end)) return true;
    last_end = other.end();
  }
  return false;
}

Coverage find_pauses(const Units& units, std::span<const UnitId> frames) {
  if (units.streams.size() < 2) return {};
  const bool is_back_to_back = runs_back_to_back(units, frames);
  std::vector<Interval> pauses;
  Timestamp all_ended = kMinTimestamp;
  for (size_t i = 1; i < frames.size(); ++i) {
    all_ended = std::max(all_ended, units[frames[i - 1]].end());
    const Unit next = units[frames[i]];
    if (next.begin_thread && all_ended < next.begin() &&
        has_other_loop(units, frames[i - 1], frames[i], is_back_to_back))
      pauses.push_back({all_ended, next.begin()});
  }
  return Coverage(std::move(pauses));
}

Coverage subtract(const Coverage& watched, const Coverage& pauses) {
  if (watched.total() == 0) return watched;
  const Interval whole{watched.intervals().front().from, watched.intervals().back().to};
  const Coverage lost = watched.rest_of(whole);
  std::vector<Interval> gaps(lost.intervals().begin(), lost.intervals().end());
  for (const Interval pause : pauses.intervals()) gaps.push_back(pause.clipped_to(whole));
  return Coverage(std::move(gaps)).rest_of(whole);
}

}  // namespace

Watched without_pauses(const Index& index, std::span<const UnitId> frames, const Watched& watched) {
  const Coverage pauses = find_pauses(index.units, frames);
  if (pauses.total() == 0) return watched;
  return {subtract(watched.pipeline, pauses), subtract(watched.engines, pauses),
          subtract(watched.kernel, pauses), pauses};
}

}  // namespace weft::explain
