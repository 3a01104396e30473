#include "analysis/explain/explanation.h"

#include <fmt/core.h>

#include <map>

#include "analysis/percentile.h"
#include "base/error.h"

namespace weft::explain {
namespace {

void note_what_is_typical(const Baselines& baselines, Stream& stream) {
  if (baselines.all().empty()) return;
  std::vector<Duration> durations;
  for (const auto& [likeness, baseline] : baselines.all()) {
    durations.insert(durations.end(), baseline.durations.begin(), baseline.durations.end());
  }
  stream.typical = percentile(std::span(durations), 50);
  stream.calm_frames = durations.size();
  stream.is_saturated = baselines.all().begin()->second.is_saturated;
}

bool has_missed(const Unit& unit) { return unit.deadline && unit.dur > *unit.deadline; }

bool is_overdue(const Index& index, const Stream& stream, const Unit& unit) {
  // A recording goes on for a moment after its program, which may have left in mid-frame.
  constexpr Duration kGrace = 250 * kMillisecond;
  const MaybeInt allowed = unit.deadline ? unit.deadline : stream.typical;
  const Timestamp end = index.trace.end;
  return unit.status == FrameStatus::kIncomplete && allowed &&
         (end - unit.ts - kGrace) / 2 > *allowed && !index.has_lost(unit.ts, end);
}

Stream count_frames(const Units& units, std::span<const UnitId> members) {
  Stream stream{.name = units[members.front()].stream, .frames = members.size()};
  bool is_first = true;
  for (const UnitId id : members) {
    const Unit& unit = units[id];
    if (unit.status == FrameStatus::kDropped) ++stream.dropped;
    if (unit.status == FrameStatus::kIncomplete) ++stream.incomplete;
    if (!unit.is_complete()) continue;
    if (has_missed(unit)) ++stream.missed;
    stream.deadline = is_first || stream.deadline == unit.deadline ? unit.deadline : MaybeInt();
    is_first = false;
  }
  return stream;
}

/// In order of their first frames.
std::vector<std::vector<UnitId>> group_by_stream(const Units& units) {
  std::vector<std::vector<UnitId>> groups;
  std::map<StringId, size_t> positions;
  for (size_t i = 0; i < units.all.size(); ++i) {
    const auto [position, is_new] = positions.try_emplace(units.all[i].stream, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].emplace_back(i);
  }
  return groups;
}

void require_frame(const Units& units, int64_t number) {
  if (units.all.empty())
    throw Error("the trace has no frames, and nothing that repeats; try --per SLICE");
  const auto has_number = [&](const Unit& unit) { return unit.number == number; };
  auto same = units.all | std::views::filter(has_number);
  if (std::ranges::any_of(same, &Unit::is_complete)) return;
  if (!same.empty()) {
    throw Error(fmt::format("frame {} is {}, so it has no path to explain", number,
                            name_of(same.front().status)));
  }
  const auto [first, last] = std::ranges::minmax_element(units.all, {}, &Unit::number);
  throw Error(fmt::format("there is no frame {}; the numbers run from {} to {}", number,
                          first->number, last->number));
}

}  // namespace

Explanation::Explanation(const Trace& trace, const Options& options)
    : options_(options), index_(trace, options), finder_(index_) {
  const Units& units = index_.units;
  if (options.frame) require_frame(units, *options.frame);
  for (const std::vector<UnitId>& members : group_by_stream(units)) {
    Stream& stream = streams_.emplace_back(count_frames(units, members));
    const Baselines& baselines = finder_.add_stream(members);
    note_what_is_typical(baselines, stream);
    for (const UnitId id : members) {
      const Unit& unit = units[id];
      if (is_overdue(index_, stream, unit)) stream.unended.push_back(id);
      if (!unit.is_complete()) continue;
      const bool is_cut_by_window = unit.ts < trace.start || unit.end() > trace.end;
      if (!stream.first_bare_frame && !is_cut_by_window && baselines.is_bare(unit))
        stream.first_bare_frame = unit.number;
      if (options.frame ? unit.number == *options.frame : is_slow(id))
        stream.slow.push_back(explain(id));
    }
    find_patterns(index_, stream);
  }
}

bool Explanation::is_slow(UnitId id) const {
  const Unit& unit = index_.units[id];
  const Duration typical = finder_.baseline_of(id).typical;
  return unit.deadline ? has_missed(unit) : unit.dur - typical > typical / 2;
}

SlowFrame Explanation::explain(UnitId unit) const {
  return {unit, index_.units[unit].dur - finder_.baseline_of(unit).typical,
          finder_.main_cause_of(unit).value_or(Cause{.origin = unit})};
}

std::vector<Waiter> Explanation::chain_of(const Activity& activity) const {
  std::vector<Waiter> chain;
  for (WaiterId id = activity.waiter; id; id = chain.back().next)
    chain.push_back(finder_.waiter(id));
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace weft::explain
