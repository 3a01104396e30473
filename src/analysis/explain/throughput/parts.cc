#include "analysis/explain/throughput/parts.h"

#include <map>

#include "analysis/explain/habits.h"
#include "base/hash_map.h"
#include "trace/query/totals.h"

namespace weft::explain {
namespace {

/// Whether a slice holds the turn and more, or is the frame itself.
bool is_around(const Index& index, Interval slice, const Turn& turn) {
  if (slice.from != turn.ts || slice.length() < turn.dur) return false;
  const FrameId frame = index.units[turn.unit].frame;
  return slice.length() > turn.dur || !frame || index.trace.frames[frame].dur == turn.dur;
}

/// Calls `visit(slice, interval)` for the outermost slices that begin in that part of a turn.
void for_each_part(const Index& index, TurnId id, Interval within, auto visit) {
  const Turn turn = index.units.turns[id];
  const size_t track = index.track_of(turn.thread).index();
  for (auto later = index.slices.since(track, within.from); !later.empty();) {
    const Interval slice{index.trace.slices[later.front()].ts, index.slices.end_of(later.front())};
    if (slice.from >= within.to) break;
    const SliceId first = later.front();
    later = later.subspan(1);
    if (is_around(index, slice, turn) || slice.length() == 0) continue;
    visit(first, slice.clipped_to(within));
    const bool has_children = !later.empty() && index.trace.slices[later.front()].ts < slice.to;
    if (has_children) later = index.slices.since(track, slice.to);
  }
}

}  // namespace

std::vector<Part> find_parts(const Index& index, const std::set<ThreadId>& threads,
                             const std::function<const Coverage&(ThreadId)>& counted,
                             Interval bounds) {
  HashMap<StringId, Duration> by_name;
  for (const ThreadId thread : threads) {
    const Coverage& watched = counted(thread);
    BusyTime seen;  // the turns of a batch overlap
    index.turns.for_each_between(
        thread.index(), bounds.from, bounds.to, [&](TurnId turn, Timestamp ts, Timestamp end) {
          const Interval part = seen.add({ts, end});
          const bool is_all_watched = watched.within(part) == part.length();
          for_each_part(index, turn, part, [&](SliceId slice, Interval interval) {
            Duration& total = by_name[index.trace.slices[slice].name];
            total = saturating_add(total,
                                   is_all_watched ? interval.length() : watched.within(interval));
          });
        });
  }
  std::map<StringId, Duration> totals;
  for (const auto& [name, dur] : by_name) {
    if (!name) continue;
    Duration& total = totals[without_number(index.trace, name)];
    total = saturating_add(total, dur);
  }
  std::vector<Part> parts;
  parts.reserve(totals.size());
  for (const auto& [name, dur] : totals) parts.push_back({name, dur});
  std::ranges::stable_sort(parts, std::greater(), &Part::dur);
  return parts;
}

StringId slice_around(const Index& index, TurnId id) {
  const Turn turn = index.units.turns[id];
  const SliceId slice =
      index.slices
          .at(index.track_of(turn.thread).index(), turn.ts + turn.dur,
              [&](SliceId other) { return index.trace.slices[other].ts <= turn.ts; })
          .id;
  const StringId name = slice ? index.trace.slices[slice].name : StringId();
  return name ? without_number(index.trace, name) : name;
}

}  // namespace weft::explain
