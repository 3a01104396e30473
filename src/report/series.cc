#include "report/series.h"

#include <array>
#include <map>

namespace weft::report {
namespace {

using WorkKind = TrackWork::Kind;

struct Settings {
  const Works& works;
  Duration threshold;
  size_t points;
};

/// Makes a Series of work that comes in order of time.
class Measurer {
 public:
  /// It will get no more than `most`.
  Measurer(const Settings& settings, size_t most)
      : settings_(settings), stride_(2 * most / (settings.points + 1) + 1) {
    durations_.reserve(most);
  }

  void add(WorkId id) {
    const TrackWork work = settings_.works[id];
    if (!series_.first) series_ = {.kind = work.kind, .first = id};
    // Tasks run side by side, and are never each other's recursion.
    if (work.kind == WorkKind::kRun) {
      series_.total = saturating_add(series_.total, work.dur);
    } else {
      of_slices_.add(work.track, work.ts, work.dur);
    }
    if (work.incomplete) {
      ++series_.incomplete;
      return;
    }
    durations_.push_back(work.dur);
    if (!settings_.works.is_in_full(id)) plot({id, work.dur});
  }

  Series finish() {
    if (series_.kind != WorkKind::kRun) series_.total = of_slices_.total();
    if (durations_.empty()) return series_;
    series_.spread = spread_of(durations_);
    series_.least = std::ranges::min(durations_);
    series_.over =
        std::ranges::count_if(durations_, [&](Duration dur) { return dur > settings_.threshold; });
    const auto repeats = std::ranges::unique(series_.points, {}, &Series::Point::id);
    series_.points.erase(repeats.begin(), repeats.end());
    return std::move(series_);
  }

 private:
  void plot(const Series::Point& point) {
    std::vector<Series::Point>& points = series_.points;
    if (left_of_stride_-- == 0) {
      points.insert(points.end(), 2, point);
      left_of_stride_ = stride_ - 1;
    }
    Series::Point& shortest = points[points.size() - 2];
    if (point.dur < shortest.dur) shortest = point;
    if (point.dur > points.back().dur) points.back() = point;
  }

  const Settings& settings_;
  size_t stride_;
  size_t left_of_stride_ = 0;
  Series series_;
  TotalTime of_slices_;
  std::vector<Duration> durations_;
};

/// One name may be of several kinds, such as a scope on the host and an operator on an engine.
std::vector<Series> measure_slices(const Settings& settings, const SlicesByName& names) {
  std::vector<std::vector<Series>> by_name(names.size());
  names.for_each_group([&](size_t name) {
    std::array<std::optional<Measurer>, 4> by_kind;
    names.for_each_in(
        name,
        [&](SliceId id) {
          const WorkKind kind = settings.works[id].kind;
          if (kind == WorkKind::kRun) return;
          std::optional<Measurer>& measurer = by_kind[static_cast<size_t>(kind)];
          if (!measurer) measurer.emplace(settings, names[name].size());
          measurer->add(id);
        },
        settings.works.marks());
    for (std::optional<Measurer>& measurer : by_kind) {
      if (measurer) by_name[name].push_back(measurer->finish());
    }
  });
  std::vector<Series> all;
  for (std::vector<Series>& kinds : by_name) std::ranges::move(kinds, std::back_inserter(all));
  return all;
}

Series measure_runs(const Settings& settings, std::span<const WorkId> runs) {
  Measurer measurer(settings, runs.size());
  for (const WorkId id : runs) measurer.add(id);
  return measurer.finish();
}

}  // namespace

std::vector<Series> measure_series(const SlicesByName& names, const Works& works,
                                   Duration threshold, const Budget& budget) {
  std::map<std::pair<StringId, StringId>, std::vector<WorkId>> by_name;
  std::map<TrackId, std::vector<WorkId>> by_engine;
  for (const WorkId id : works.runs()) {
    const TrackWork run = works[id];
    by_name[{run.name, run.category}].push_back(id);
    if (run.track && !works.has_target(run.track)) by_engine[run.track].push_back(id);
  }
  const size_t shown = std::min(names.size() + by_name.size() + by_engine.size(), budget.series());
  const Settings settings{works, threshold, budget.plot_points() / (shown + 1)};
  std::vector<Series> all = measure_slices(settings, names);
  for (const auto& [name, runs] : by_name) all.push_back(measure_runs(settings, runs));
  for (const auto& [engine, runs] : by_engine) {
    BusyTime busy;
    for (const WorkId id : runs) busy.add({works[id].ts, works[id].ts + works[id].dur});
    Series& series = all.emplace_back(measure_runs(settings, runs));
    series.kind = WorkKind::kTarget;
    series.engine = engine;
    series.total = busy.total();
  }
  std::ranges::stable_sort(all, std::greater(), &Series::total);
  return all;
}

}  // namespace weft::report
