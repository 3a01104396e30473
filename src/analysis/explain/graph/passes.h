// Each pass finds the edges of a few rules. None depends on another.
#pragma once

#include <vector>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"

namespace weft::explain {

using Edges = std::vector<Edge>;

/// A thread that is woken or started waited for the thread that did it.
void link_wake_ups(const Index& index, Edges& edges);
/// A thread waits for a task where the program says so.
void link_task_waits(const Index& index, Edges& edges);
/// A run waits for its task's submit and dependencies, and for its engine.
void link_runs(const Index& index, Edges& edges);
/// A collective operation cannot finish before the last rank has joined it.
void link_collectives(const Index& index, Edges& edges);
void link_flows(const Index& index, Edges& edges);
/// A frame comes to a thread from its last work, from its begin, or from the clock.
void link_hand_overs(const Index& index, Edges& edges);
/// A thread that polls or spins waited for the frame's work that ended as it went on.
void link_polling(const Index& index, Edges& edges);

}  // namespace weft::explain
