#pragma once

#include <vector>

#include "base/units.h"

namespace weft::diff {

struct Span {
  Timestamp begin;
  Timestamp end;
};

/// The union of some spans of time.
class Coverage {
 public:
  Coverage() = default;
  /// In any order; they may overlap.
  explicit Coverage(std::vector<Span> spans);

  /// How much of `span` is covered.
  Duration within(Span span) const {
    return spans_.empty() ? 0 : before(span.end) - before(span.begin);
  }

 private:
  Duration before(Timestamp ts) const;

  std::vector<Span> spans_;
  std::vector<Duration> totals_;  // up to the end of each span
};

}  // namespace weft::diff
