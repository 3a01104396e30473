// Everything on the timeline but counters, laid out in lanes.
#pragma once

#include <array>
#include <vector>

#include "report/frames.h"
#include "report/lane.h"

namespace weft::report {

/// The parts of a row, from top to bottom. The page gets these by number.
enum class Band : uint8_t {
  kStrip,  // thin: a thread's state, a CPU's interrupts, an engine's stalls
  kTurns,  // thin: the frames that a thread works for
  kSpans,
  kMarks  // what takes no time
};

using RowLanes = std::array<std::vector<Lane>, 4>;

struct Spans {
  /// By row, and then by band.
  std::vector<RowLanes> lanes;
  /// For each of `for_each_work` in turn, whether the plots can take it from the timeline.
  std::vector<bool> is_in_full;
};

Spans lay_out_spans(const Model& model, const Frames& frames, const Detail& detail, Rows& rows);

/// Adds the tables "lanes", "spans", "args", "flows" and "tasks".
void write_spans(Model& model, const std::vector<RowLanes>& lanes, Rows& rows);

SpanKind span_kind_of(const TrackWork& work);

}  // namespace weft::report
