#include "trace/query/coverage.h"

namespace weft {

Coverage::Coverage(std::vector<Interval> intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::from))
    std::ranges::sort(intervals, {}, &Interval::from);
  BusyTime covered;
  for (const Interval& interval : intervals) {
    const Interval part = covered.add(interval);
    if (part.length() == 0) continue;
    if (intervals_.empty() || intervals_.back().to != part.from) {
      intervals_.push_back(part);
      totals_.emplace_back();
    }
    intervals_.back().to = part.to;
    totals_.back() = covered.total();
  }
}

Coverage Coverage::rest_of(Interval whole) const {
  std::vector<Interval> rest = {whole};
  for (const Interval& interval : intervals_) {
    const Interval part = interval.clipped_to(whole);
    rest.back().to = part.from;
    rest.push_back({part.to, whole.to});
  }
  return Coverage(std::move(rest));
}

Duration Coverage::before(Timestamp ts) const {
  const auto begun = static_cast<size_t>(
      std::ranges::upper_bound(intervals_, ts, {}, &Interval::from) - intervals_.begin());
  if (begun == 0) return 0;
  return totals_[begun - 1] - std::max<Duration>(intervals_[begun - 1].to - ts, 0);
}

}  // namespace weft
