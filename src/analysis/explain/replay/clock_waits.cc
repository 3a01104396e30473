// sleep(5ms) and sleep_until(next period) look the same in the kernel's events. But the first keeps
// its length when the work before it varies, and the second keeps its end.
#include <cstdlib>

#include "analysis/explain/replay/waits.h"
#include "analysis/percentile.h"

namespace weft::explain::replay {
namespace {

/// The sleeps of a thread in slices of one name, which no other thread ended.
struct Sleeps {
  std::vector<ThreadState> rows;
  Duration total = 0;
};

Duration spread_of(std::vector<Duration> values) {
  const Duration median = percentile(std::span(values), 50);
  for (Duration& value : values) value = std::abs(value - median);
  return percentile(std::span(values), 50);
}

/// How much the time from one end to the end `apart` sleeps later varies.
Duration spread_of_ends(std::span<const ThreadState> rows, size_t apart) {
  std::vector<Duration> gaps;
  for (size_t i = apart; i < rows.size(); ++i)
    gaps.push_back((rows[i].ts - rows[i - apart].ts) + (rows[i].dur - rows[i - apart].dur));
  return spread_of(gaps);
}

/// `is_likely` is the answer where the sleeps show neither habit.
bool ends_by_clock(std::span<const ThreadState> rows, bool is_likely) {
  if (rows.size() < 2 * kSleepsOfADrift) return is_likely;
  std::vector<Duration> lengths;
  for (const ThreadState& row : rows) lengths.push_back(row.dur);
  const Duration of_lengths = spread_of(lengths);
  const Duration of_ends = spread_of_ends(rows, 1);
  const Duration drift = spread_of_ends(rows, kSleepsOfADrift);
  if (2 * std::max(of_ends, drift) + kSpinReaction < of_lengths) return true;
  const bool keeps_length = of_lengths <= of_ends + of_ends / 2 && drift > 2 * of_ends &&
                            of_lengths < percentile(std::span(lengths), 50) / 10;
  return is_likely && !keeps_length;
}

void read_sleeps(Waits& waits, ThreadId thread, std::span<const Wait> known) {
  const Index& index = waits.index;
  // By slice, and by whether the thread was working for a frame or task.
  std::map<std::pair<StringId, bool>, Sleeps> groups;
  size_t woken = 0;
  Duration waited = 0;
  waits.for_each_sleep(thread, waits.window.from, waits.window.to, [&](const ThreadState& row) {
    const Timestamp end = row.ts + row.dur;
    const auto wait = std::ranges::lower_bound(known, end, {}, &Wait::until);
    if (wait != known.end() && wait->since < end) {
      ++woken;
      waited += row.dur;
    } else if (!index.states.after(row).value_or(ThreadState()).waker_utid) {
      const SliceId slice = index.slice_at(thread, end).id;
      const bool is_at_work = index.turns.at(thread.index(), end).id ||
                              index.thread_task_scopes.at(index.track_of(thread).index(), end).id;
      Sleeps& group = groups[{slice ? index.trace.slices[slice].name : StringId(), is_at_work}];
      group.rows.push_back(row);
      group.total += row.dur;
    }
  });

  // Of the sleeps outside its work, those in no slice or else the longest may be its rest.
  Duration longest = 0;
  for (const auto& [key, group] : groups) {
    if (!key.second) longest = std::max(longest, group.total);
  }
  if (const auto bare = groups.find({});
      bare != groups.end() && bare->second.rows.size() >= kLeastSightings)
    longest = bare->second.total;
  // Others set the pace of a thread that waits for them between its sleeps.
  const bool begins_frames = waits.begin_threads.contains(thread);
  // Where wakers are unknown, only a rhythm tells a source's timer from a full queue.
  const bool is_driven = begins_frames ? !index.sees_all_threads && index.units.periods.empty()
                                       : index.is_in_pipeline(thread) || waited > longest;
  for (const auto& [key, group] : groups) {
    // A source rests once a frame. A stray sleep is no rhythm, and many are polls for room.
    const bool is_odd = begins_frames && (8 * group.rows.size() < woken ||
                                          group.rows.size() > 2 * waits.units().size());
    if (!ends_by_clock(group.rows, !key.second && group.total == longest && !is_driven && !is_odd))
      continue;
    waits.timekeepers.insert(thread);
    for (const ThreadState& row : group.rows) {
      const Timestamp end = row.ts + row.dur;
      waits.add(thread, {row.ts, end, Wait::Kind::kSleep, Source{{{}, end}}});
    }
  }
}

}  // namespace

void add_clock_waits(Waits& waits) {
  const Index& index = waits.index;
  for (const auto& [thread, known] : waits.of_thread) read_sleeps(waits, thread, known);
  waits.sort();

  // A stream is paced if most of its frames begin at a time that was given, or after a tick. The
  // tick may come through another thread.
  std::map<StringId, ptrdiff_t> votes;
  for (const UnitId id : waits.units()) {
    const Unit unit = index.units[id];
    bool is_on_clock = unit.late_start > 0 || waits.is_begun_elsewhere(id);
    if (const auto sleep = waits.sleep_before(unit.begin_thread, begin_of(unit))) {
      const ThreadId waker = index.states.after(*sleep).value_or(ThreadState()).waker_utid;
      is_on_clock |= waits.timekeepers.contains(waker ? waker : unit.begin_thread);
    }
    if (index.units.periods.contains(unit.stream)) {
      is_on_clock |=
          !waits.has_states(unit.begin_thread) || waits.timekeepers.contains(unit.begin_thread);
    }
    votes[unit.stream] += is_on_clock ? 1 : -1;
  }
  for (const auto& [stream, count] : votes) {
    if (count > 0) waits.script.paced.insert(stream);
  }
}

}  // namespace weft::explain::replay
