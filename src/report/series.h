#pragma once

#include <vector>

#include "analysis/spread.h"
#include "report/model.h"
#include "report/works.h"

namespace weft::report {

/// The figures of one name, or of all the runs on one engine.
struct Series {
  struct Point {
    WorkId id;
    Duration dur = 0;
  };

  TrackWork::Kind kind{};
  TrackId engine;
  WorkId first;
  /// With the time of the incomplete, which the other figures leave out.
  Duration total = 0;
  size_t incomplete = 0;
  Spread spread;
  Duration least = 0;
  size_t over = 0;  // the threshold
  /// Outside the detail, the shortest and the longest of every so many in turn.
  std::vector<Point> points;
};

/// The most time first. Changes nothing, and so may run beside what does.
std::vector<Series> measure_series(const SlicesByName& names, const Works& works,
                                   Duration threshold, const Budget& budget);

}  // namespace weft::report
