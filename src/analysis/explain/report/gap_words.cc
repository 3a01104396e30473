#include "analysis/explain/report/gap_words.h"

#include <fmt/core.h>

#include <map>

#include "analysis/explain/report/words.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

constexpr size_t kMostFillers = 3;

/// The slices of one name that fill gaps.
struct Filler {
  StringId name;
  Duration dur = 0;
  std::vector<int64_t> next_frames;
};

/// Calls `visit(frame, from)` for each frame but the first, with the last end of those before it.
void for_each_gap(const Units& units, std::span<const UnitId> members, auto visit) {
  Timestamp from = units[members.front()].end();
  for (const UnitId id : members.subspan(1)) {
    const Unit unit = units[id];
    visit(unit, from);
    from = std::max(from, unit.end());
  }
}

/// Of the slices that the frame's thread began and ended in the gap, the outermost that takes over
/// half of it.
SliceId find_filler(const Index& index, const Unit& next, Timestamp from) {
  if (!next.begin_thread || index.has_lost({next.begin_thread}, from, next.ts)) return {};
  const Duration half = (next.ts - from) / 2;
  SliceId filler;
  for (SliceId id = index.place_at(next.begin_thread, from + half).id; id;) {
    const Slice slice = index.trace.slices[id];
    if (slice.ts < from || slice.ts + slice.dur > next.ts) break;
    if (slice.name && slice.dur > half) filler = id;
    id = slice.parent_id;
  }
  return filler;
}

/// The most time first.
std::vector<Filler> find_fillers(const Index& index, const Stream& stream) {
  if (!stream.typical || stream.sample) return {};
  const Units& units = index.units;
  const std::span<const UnitId> members = *std::ranges::find(
      units.streams, stream.name, [&](const auto& ids) { return units[ids.front()].stream; });
  size_t close = 0;
  std::map<StringId, Filler> by_name;
  for_each_gap(units, members, [&](const Unit& next, Timestamp from) {
    close += next.ts - from <= *stream.typical / kPartBetweenFrames ? 1 : 0;
  });
  if (2 * close < members.size()) return {};
  for_each_gap(units, members, [&](const Unit& next, Timestamp from) {
    if ((next.ts - from) / kFramesOfALongGap <= *stream.typical) return;
    const SliceId id = find_filler(index, next, from);
    if (!id) return;
    const Slice slice = index.trace.slices[id];
    Filler& filler = by_name.try_emplace(slice.name, Filler{slice.name}).first->second;
    filler.dur += slice.dur;
    filler.next_frames.push_back(next.number);
  });
  std::vector<Filler> fillers;
  fillers.reserve(by_name.size());
  for (auto& [name, filler] : by_name) fillers.push_back(std::move(filler));
  std::ranges::stable_sort(fillers, std::greater(), &Filler::dur);
  return fillers;
}

}  // namespace

std::string describe_gaps(const Index& index, const Stream& stream) {
  const std::vector<Filler> fillers = find_fillers(index, stream);
  std::string text;
  for (const Filler& filler : fillers | std::views::take(kMostFillers)) {
    text +=
        fmt::format("{}{} went to {}, before frame{} {}", text.empty() ? "Between frames, " : "; ",
                    format_duration(filler.dur), label(index.trace.strings[filler.name]),
                    filler.next_frames.size() == 1 ? "" : "s", list_numbers(filler.next_frames));
  }
  return text.empty() ? text : text + '.';
}

}  // namespace weft::explain
