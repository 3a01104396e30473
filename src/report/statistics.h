#pragma once

#include <optional>

#include "report/series.h"
#include "report/spans.h"

namespace weft::report {

/// The figures of each name and engine, over the whole trace.
class Statistics {
 public:
  /// Changes nothing in the model, and so may run beside what does.
  Statistics(const Model& model, const Frames& frames, const SlicesByName& names,
             const Works& works, std::optional<Duration> threshold);

  /// Adds "series" and "devices". The plots are drawn from the timeline's spans, and from the table
  /// "points" outside its detail.
  void write(Model& model, Rows& rows) const;

 private:
  struct Point {
    Timestamp ts;
    Duration dur = 0;
    int64_t frame = kNone;
  };

  const Works& works_;
  Duration threshold_;
  size_t series_in_all_ = 0;
  std::vector<Series> series_;  // the most time first
  std::vector<Point> points_;   // one series' after another's
};

}  // namespace weft::report
