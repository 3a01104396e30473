// The time that a trace really covers. Where a stretch of events was lost, an engine only seems
// idle and frames only seem rare, so every share and rate leaves that time out.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trace/query/coverage.h"
#include "trace/trace.h"

namespace weft {

inline Interval bounds_of(const Trace& trace) { return {trace.start, trace.end}; }

/// The parts of the trace in which no program or device lost a stretch of events.
Coverage watched_time(const Trace& trace);
/// The same for the kernel's events.
Coverage watched_time_of_kernel(const Trace& trace);
/// The same for some threads, which the loss of another thread or of a device does not blind. One
/// that is none may be any thread.
Coverage watched_time(const Trace& trace, std::span<const ThreadId> threads);

/// Something that a thread does again and again, such as beginning a frame.
struct Beat {
  Timestamp ts;
  ThreadId thread;
};

struct Pace {
  /// From each beat to the next, without those between which beats may have been lost.
  std::vector<Duration> periods;
  /// 1 over their mean. Unknown if they take no time.
  std::optional<double> rate_hz;
};

/// `beats` are in order of time.
Pace pace_of(const Trace& trace, std::span<const Beat> beats);

}  // namespace weft
