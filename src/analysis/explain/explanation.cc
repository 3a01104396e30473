#include "analysis/explain/explanation.h"

#include <fmt/core.h>

#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"
#include "base/error.h"
#include "trace/query/usual_deadline.h"

namespace weft::explain {
namespace {

/// More would say nothing new about causes, and take many times as long as the load.
constexpr size_t kMostGuessedFrames = 50'000;

void note_what_is_typical(const Baselines& baselines, Stream& stream) {
  if (baselines.all().empty()) return;
  std::vector<Duration> durations;
  for (const auto& [likeness, baseline] : baselines.all()) {
    durations.insert(durations.end(), baseline.durations.begin(), baseline.durations.end());
  }
  stream.typical = percentile(std::span(durations), 50);
  stream.calm_frames = durations.size();
  const Baseline& first = baselines.all().begin()->second;
  stream.is_saturated = first.is_saturated;
  if (!first.is_overloaded) stream.typical_queue = first.standing_queue;
}

UnitId choose_sample(const Units& units, std::span<const UnitId> members) {
  std::vector<UnitId> complete;
  for (const UnitId id : members) {
    if (units[id].is_complete()) complete.push_back(id);
    if (complete.size() == kLeastComparable) return {};
  }
  const auto is_shorter = [&](UnitId one, UnitId other) {
    return units[one].dur < units[other].dur;
  };
  return complete.empty() ? UnitId() : percentile(std::span(complete), 50, is_shorter);
}

bool has_missed(const Unit& unit) { return unit.deadline && unit.dur > *unit.deadline; }

bool is_late(const Units& units, const Unit& unit, const Baseline& baseline) {
  if (unit.deadline) return has_missed(unit);
  return unit.dur - baseline.typical > std::max(baseline.typical / 2, units.margin_of(unit.stream));
}

bool is_overdue(const Index& index, const Stream& stream, const Unit& unit) {
  const MaybeInt allowed = unit.deadline ? unit.deadline : stream.typical;
  const Timestamp end = index.trace.end;
  return unit.status == FrameStatus::kIncomplete && allowed &&
         (end - unit.ts - kGrace) / 2 > *allowed &&
         !index.has_lost({unit.begin_thread}, unit.ts, end);
}

Stream count_frames(const Units& units, std::span<const UnitId> members) {
  Stream stream{.name = units[members.front()].stream, .frames = members.size()};
  UsualDeadline deadline;
  for (const UnitId id : members) {
    const Unit unit = units[id];
    if (unit.status == FrameStatus::kDropped) ++stream.dropped;
    if (unit.status == FrameStatus::kIncomplete) ++stream.incomplete;
    if (!unit.is_complete()) continue;
    if (has_missed(unit)) ++stream.missed;
    if (has_missed(unit) && unit.dur - unit.late_start <= *unit.deadline)
      ++stream.missed_by_late_start;
    deadline.add(unit.deadline);
    if (unit.deadline) stream.has_deadlines = true;
  }
  stream.deadline = deadline.get();
  return stream;
}

/// In order of time.
std::vector<UnitId> choose_slowest(const Units& units, std::span<const UnitId> slow, size_t most) {
  if (slow.size() <= most) return {slow.begin(), slow.end()};
  std::vector<UnitId> slowest(most);
  const auto rank = [&](UnitId id) { return std::pair(-units[id].dur, id); };
  std::ranges::partial_sort_copy(slow, slowest, {}, rank, rank);
  std::ranges::sort(slowest);
  return slowest;
}

void require_frame(const Units& units, int64_t number) {
  if (units.all.empty())
    throw Error("the trace has no frames, and nothing that repeats; try --per SLICE");
  auto all = units.streams | std::views::join |
             std::views::transform([&](UnitId id) { return units[id]; });
  if (std::ranges::any_of(all, [&](const Unit& unit) { return unit.number == number; })) return;
  const auto [first, last] = std::ranges::minmax(all, {}, &Unit::number);
  throw Error(fmt::format("there is no frame {}; the numbers run from {} to {}", number,
                          first.number, last.number));
}

}  // namespace

Explanation::Explanation(const Trace& trace, const Options& options)
    : options_(options), index_(trace, options), walkers_(index_), finder_(walkers_) {
  if (options.frame) require_frame(index_.units, *options.frame);
  for (const Thread thread : trace.threads.rows()) {
    Namesakes& namesakes =
        namesakes_.try_emplace(thread.name, Namesakes{thread.upid}).first->second;
    ++namesakes.threads;
    namesakes.is_spread |= thread.upid != namesakes.first_process;
  }
  const OpenTasks open_tasks = index_.units.all.empty() ? OpenTasks() : find_open_tasks(index_);
  for (const std::vector<UnitId>& members : index_.units.streams) add_stream(members, open_tasks);
}

void Explanation::add_stream(std::span<const UnitId> members, const OpenTasks& open_tasks) {
  const Units& units = index_.units;
  Stream& stream = streams_.emplace_back(count_frames(units, members));
  const Baselines& baselines = finder_.baselines_of(stream.name);
  note_what_is_typical(baselines, stream);
  stream.sample = choose_sample(units, members);
  std::vector<UnitId> failed;
  for (const UnitId id : members) {
    const Unit unit = units[id];
    const bool is_unended = is_overdue(index_, stream, unit);
    if (is_unended) stream.unended.push_back(id);
    if (options_.frame ? unit.number == *options_.frame && !unit.is_complete()
                       : is_unended || unit.status == FrameStatus::kDropped)
      failed.push_back(id);
    if (!unit.is_complete()) continue;
    const bool is_cut_by_window = unit.ts < index_.trace.start || unit.end() > index_.trace.end;
    if (!stream.first_bare_frame && !is_cut_by_window && baselines.is_bare(unit))
      stream.first_bare_frame = unit.number;
    if (options_.frame ? unit.number == *options_.frame : is_late(units, unit, baselines.of(unit)))
      stream.all_slow.push_back(id);
  }

  const bool is_guess = units.source != UnitSource::kFrames && !options_.per && !options_.deadline;
  stream.slow = finder_.explain(
      choose_slowest(units, stream.all_slow, is_guess ? kMostGuessedFrames : SIZE_MAX));
  if (!stream.has_one_frame()) find_patterns(index_, stream);
  stream.drops = explain_drops(index_, finder_, open_tasks, stream, members, failed);
}

bool Explanation::is_slow(UnitId id) const {
  return is_late(index_.units, index_.units[id], finder_.baseline_of(id));
}

std::vector<Step> Explanation::path_of(const SlowFrame& frame) const {
  std::vector<Step> path;
  walkers_.first().walk(frame.unit, [&](std::span<const Step> steps) {
    path.insert(path.end(), steps.begin(), steps.end());
  });
  std::ranges::reverse(path);
  return path;
}

std::vector<Step> Explanation::path_of(const SlowFrame& frame, size_t most) const {
  const Duration grain = index_.units[frame.unit].dur / static_cast<Duration>(most / 2) + 1;
  std::vector<Step> fine;
  std::vector<Step> coarse;
  Duration longest = 0;
  walkers_.first().walk(frame.unit, [&](std::span<const Step> steps) {
    for (const Step& step : steps) {
      if (fine.size() <= most) fine.push_back(step);
      if (coarse.empty() || coarse.back().dur + step.dur > grain) {
        coarse.emplace_back();
        longest = 0;
      }
      coarse.back().ts = step.ts;
      coarse.back().dur += step.dur;
      if (step.dur > longest) coarse.back().activity = step.activity;
      longest = std::max(longest, step.dur);
    }
  });
  const std::vector<Step>& path = fine.size() <= most ? fine : coarse;
  return {path.rbegin(), path.rend()};
}

}  // namespace weft::explain
