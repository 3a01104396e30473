#include "report/statistics.h"

#include "analysis/summary/summary.h"
#include "trace/query/watched.h"
#include "trace/titles.h"

namespace weft::report {
namespace {

/// As in TI's report.
constexpr Duration kUsualThreshold = 33'333 * kMicrosecond;

Duration default_threshold(const explain::Explanation& explanation) {
  const auto streams = explanation.streams();
  const auto differ = [](const explain::Stream& a, const explain::Stream& b) {
    return a.deadline != b.deadline;
  };
  if (streams.empty() || std::ranges::adjacent_find(streams, differ) != streams.end())
    return kUsualThreshold;
  return streams.front().deadline.value_or(kUsualThreshold);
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

Statistics::Statistics(const Model& model, const Frames& frames, const SlicesByName& names,
                       const Works& works, std::optional<Duration> threshold)
    : works_(works), threshold_(threshold.value_or(default_threshold(model.explanation))) {
  const Budget& budget = model.budget;
  series_ = measure_series(names, works, threshold_, budget);
  series_in_all_ = series_.size();
  series_.resize(std::min(series_.size(), budget.series()));
  for (const Series& series : series_) {
    for (const auto& [id, dur] : series.points)
      points_.push_back({works[id].ts, dur, frames.link(works[id])});
  }
}

void Statistics::write(Model& model, Rows& rows) const {
  const Trace& trace = model.trace;
  Json& list = model.json["series"] = Json::array();
  for (const Series& series : series_) {
    const TrackId engine = series.engine;
    const Spread& spread = series.spread;
    const auto figure = [&](Duration value) { return spread.count > 0 ? Json(value) : Json(); };
    const TrackWork first = works_[series.first];
    const StringId name = engine ? model.text(title_of(trace, engine)) : model.text(first.name);
    const StringId category = model.text(engine ? trace.tracks[engine].device : first.category);
    list.push_back({{"label", model.label(span_kind_of(series.kind), name, category).index()},
                    {"row", engine ? link_to(rows.of_track(engine)) : kNone},
                    {"count", spread.count},
                    {"incomplete", series.incomplete},
                    {"total", series.total},
                    {"min", figure(series.least)},
                    {"mean", figure(spread.total /
                                    std::max<Duration>(static_cast<Duration>(spread.count), 1))},
                    {"p50", figure(spread.typical)},
                    {"p99", figure(spread.p99)},
                    {"max", figure(spread.worst)},
                    {"over", series.over},
                    {"points", series.points.size()}});
  }
  model.columns.add("points", "ts", Coding::kDelta, points_,
                    [&](const Point& point) { return model.time(point.ts); });
  model.columns.add("points", "dur", Coding::kPlain, points_, &Point::dur);
  model.columns.add("points", "frame", Coding::kLink, points_, &Point::frame);
  model.json["seriesInAll"] = series_in_all_;
  model.json["threshold"] = threshold_;
  model.json["devices"] = describe_devices(trace);
  model.json["watched"] = watched_time(trace).total();
}

}  // namespace weft::report
