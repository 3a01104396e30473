#include "analysis/diff/coverage.h"

#include <algorithm>

namespace weft::diff {

Coverage::Coverage(std::vector<Span> spans) {
  if (!std::ranges::is_sorted(spans, {}, &Span::begin)) std::ranges::sort(spans, {}, &Span::begin);
  Duration total = 0;
  for (Span span : spans) {
    if (!spans_.empty()) span.begin = std::max(span.begin, spans_.back().end);
    if (span.end <= span.begin) continue;
    spans_.push_back(span);
    totals_.push_back(total += span.end - span.begin);
  }
}

Duration Coverage::before(Timestamp ts) const {
  const auto begun =
      static_cast<size_t>(std::ranges::upper_bound(spans_, ts, {}, &Span::begin) - spans_.begin());
  if (begun == 0) return 0;
  return totals_[begun - 1] - std::max<Duration>(spans_[begun - 1].end - ts, 0);
}

}  // namespace weft::diff
