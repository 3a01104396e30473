// A frame's critical path. It runs backward from the frame's end, and at each moment of the graph
// follows the edge that arrived last.
#pragma once

#include "analysis/explain/graph/graph.h"
#include "analysis/explain/path/trail.h"

namespace weft::explain {

/// Fills `trail` with steps that cover the unit's time.
void find_path(const Graph& graph, UnitId id, Trail& trail);
/// The same, from when the unit was due up to a moment of its work.
void find_path(const Graph& graph, UnitId unit, Moment until, Trail& trail);
/// Restarts the trail at `end`. In a crowd of frames, it gets few steps on its way to `floor`.
void begin_path(UnitId unit, Timestamp floor, Timestamp end, Trail& trail);

}  // namespace weft::explain
