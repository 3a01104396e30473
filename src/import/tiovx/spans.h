#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "import/tiovx/gaps.h"

namespace weft::tiovx {

/// From a start record to its end.
struct Span {
  Timestamp ts;
  Timestamp end;
  /// When its start was logged, which for a kernel's event need not be `ts`.
  Timestamp logged_ts;
  uint32_t slot = 0;
  bool incomplete = false;
  /// How many gaps come before its start, and before its end.
  size_t first_stretch = 0;
  size_t last_stretch = 0;
  /// The position of its start in the log.
  size_t record = 0;

  Duration dur() const { return end - ts; }
  /// Whether all that happened within it is in the log.
  bool is_whole() const { return !incomplete && first_stretch == last_stretch; }
  bool holds(const Span& inner) const {
    return ts <= inner.ts && inner.ts <= end && (incomplete || inner.end <= end);
  }
};

/// By id, and then in order of time. No id is without spans.
using SpansById = std::map<uint64_t, std::vector<Span>>;

struct Spans {
  SpansById nodes;
  SpansById graphs;
  SpansById targets;
  SpansById kernel_events;
};

Spans pair_records(const EventLog& log, const Coverage& coverage, Faults& faults);

/// Of spans in order of time, the last that has begun by `ts`; or null.
const Span* last_begun(std::span<const Span> spans, Timestamp ts);

}  // namespace weft::tiovx
