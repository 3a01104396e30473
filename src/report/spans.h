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

struct BandLanes {
  std::vector<Lane> lanes;
  std::vector<Timestamp> ends;  // of each lane's last span
};

struct Spans {
  /// By row, and then by band.
  std::vector<std::array<BandLanes, 4>> rows;
  Works works;
};

Spans lay_out_spans(const Model& model, const Frames& frames, const Detail& detail, Rows& rows);

/// Adds the tables "lanes", "spans", "args", "wideArgs", "flows" and "tasks".
void write_spans(Model& model, const Frames& frames, const Spans& spans, Rows& rows);

}  // namespace weft::report
