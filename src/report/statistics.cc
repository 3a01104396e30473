#include "report/statistics.h"

#include <deque>

#include "analysis/summary/summary.h"
#include "trace/titles.h"

namespace weft::report {
namespace {

/// As in TI's report.
constexpr Duration kUsualThreshold = 33'333 * kMicrosecond;

struct Point {
  Timestamp ts;
  Duration dur = 0;
  int64_t frame = kNone;
};

struct Series {
  SpanKind kind{};
  StringId name;
  StringId category;
  TrackId engine;  // if it is of all the runs there
  std::vector<Duration> durations;
  Spread spread;

  /// Outside the detail, the shortest and the longest of every `stride` in turn.
  size_t stride = 0;
  size_t seen = 0;
  std::vector<Point> points;

  void add_point(const Point& point) {
    if (seen++ % stride == 0) points.insert(points.end(), 2, point);
    Point& shortest = points[points.size() - 2];
    if (point.dur < shortest.dur) shortest = point;
    if (point.dur > points.back().dur) points.back() = point;
  }
};

class AllSeries {
 public:
  explicit AllSeries(const Trace& trace) : trace_(trace), has_target_(trace.tracks.size()) {
    for_each_run([](Series& series, const TrackWork& work, size_t) {
      series.durations.push_back(work.dur);
    });
  }

  /// Calls `visit(series, work, its turn among all work)` for what has a known duration.
  void for_each_run(auto visit) {
    size_t turns = 0;
    for_each_work(trace_, [&](const TrackWork& work) {
      const size_t turn = turns++;
      if (work.incomplete) return;
      if (work.kind == TrackWork::Kind::kTarget) has_target_[work.track.index()] = true;
      visit(find(span_kind_of(work), work.name, work.category, {}), work, turn);
      if (work.kind == TrackWork::Kind::kRun)
        visit(find(SpanKind::kTarget, {}, {}, work.track), work, turn);
    });
  }

  /// The most time first. An engine that has slices for being busy needs no series of its runs.
  std::vector<Series*> rank() {
    std::vector<Series*> ranked;
    for (Series& series : all_) {
      if (series.engine && has_target_[series.engine.index()]) continue;
      series.spread = spread_of(series.durations);
      ranked.push_back(&series);
    }
    std::ranges::stable_sort(ranked, std::greater(),
                             [](const Series* series) { return series->spread.total; });
    return ranked;
  }

 private:
  Series& find(SpanKind kind, StringId name, StringId category, TrackId engine) {
    const uint64_t key = uint64_t{engine ? engine.index() : name.index()} << 32 | category.index();
    const auto [entry, is_new] =
        positions_[engine ? 4 : static_cast<size_t>(kind)].try_emplace(key, all_.size());
    if (is_new) all_.push_back({kind, name, category, engine});
    return all_[entry->second];
  }

  const Trace& trace_;
  std::vector<bool> has_target_;
  std::deque<Series> all_;
  /// By kind, and last those of engines.
  std::array<std::unordered_map<uint64_t, size_t>, 5> positions_;
};

Duration default_threshold(const explain::Explanation& explanation) {
  const auto streams = explanation.streams();
  const auto differ = [](const explain::Stream& a, const explain::Stream& b) {
    return a.deadline != b.deadline;
  };
  if (streams.empty() || std::ranges::adjacent_find(streams, differ) != streams.end())
    return kUsualThreshold;
  return streams.front().deadline.value_or(kUsualThreshold);
}

Json describe_series(Model& model, Rows& rows, const Series& series, Duration threshold) {
  const Trace& trace = model.trace;
  const LabelId label =
      series.engine
          ? model.label(series.kind, model.text(title_of(trace, series.engine)),
                        model.text(trace.tracks[series.engine].device))
          : model.label(series.kind, model.text(series.name), model.text(series.category));
  const Spread& spread = series.spread;
  return {{"label", label.index()},
          {"row", series.engine ? link_to(rows.of_track(series.engine)) : kNone},
          {"count", spread.count},
          {"total", spread.total},
          {"min", std::ranges::min(series.durations)},
          {"mean", spread.total / std::ssize(series.durations)},
          {"p50", spread.typical},
          {"p99", spread.p99},
          {"max", spread.worst},
          {"over",
           std::ranges::count_if(series.durations, [&](Duration dur) { return dur > threshold; })},
          {"points", series.points.size()}};
}

Json describe_usage(const Usage& usage) {
  return {{"name", usage.name},
          {"runs", usage.runs},
          {"busy", usage.busy},
          {"utilisation", usage.utilisation ? Json(*usage.utilisation) : Json()}};
}

Json describe_devices(const Trace& trace) {
  Json devices = Json::array();
  for (const DeviceSummary& summary : summarise_devices(trace)) {
    Json device = describe_usage(summary.usage);
    for (const Usage& engine : summary.engines) device["engines"].push_back(describe_usage(engine));
    devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace

void write_statistics(Model& model, const Frames& frames, const Spans& spans, Rows& rows,
                      std::optional<Duration> threshold) {
  AllSeries all(model.trace);
  std::vector<Series*> shown = all.rank();
  model.json["seriesInAll"] = shown.size();
  shown.resize(std::min(shown.size(), model.budget.series()));

  if (std::ranges::count(spans.is_in_full, false) != 0) {
    for (Series* series : shown)
      series->stride = 2 * series->durations.size() * shown.size() / model.budget.plot_points() + 1;
    all.for_each_run([&](Series& series, const TrackWork& work, size_t turn) {
      if (series.stride != 0 && !spans.is_in_full[turn])
        series.add_point({work.ts, work.dur, frames.link(work)});
    });
  }

  if (!threshold) threshold = default_threshold(model.explanation);
  model.json["threshold"] = *threshold;
  Json& list = model.json["series"] = Json::array();
  std::vector<Point> points;
  for (Series* series : shown) {
    const auto repeats = std::ranges::unique(
        series->points, {}, [](const Point& point) { return std::pair(point.ts, point.dur); });
    series->points.erase(repeats.begin(), repeats.end());
    points.insert(points.end(), series->points.begin(), series->points.end());
    list.push_back(describe_series(model, rows, *series, *threshold));
  }
  model.columns.add("points", "ts", Coding::kDelta, points,
                    [&](const Point& point) { return model.time(point.ts); });
  model.columns.add("points", "dur", Coding::kPlain, points, &Point::dur);
  model.columns.add("points", "frame", Coding::kLink, points, &Point::frame);
  model.json["devices"] = describe_devices(model.trace);
}

}  // namespace weft::report
