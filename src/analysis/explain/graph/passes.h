// Each pass finds the edges of a few rules. None depends on another.
#pragma once

#include <vector>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {

using Edges = std::vector<Edge>;

/// A thread that is woken or started waited for the thread that did it.
void link_wake_ups(const Index& index, Edges& edges);
/// A thread waits for a lock where the program says so.
void link_lock_waits(const Index& index, Edges& edges);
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

/// Where and when the host sent a task off. Without a time for that, it is `otherwise`.
Moment submit_of(const Task& task, Timestamp otherwise);
/// The thread of a turn, or the task, at its end.
inline Moment end_of(const Index& index, const Work& work) {
  return {{work.turn ? index.units.turns[work.turn].thread : ThreadId(), work.task}, work.end};
}

/// Of a frame's open work in order of its ends, visits what is about to end, and what outlasts the
/// rest and so may be waiting for it.
template <typename Item>
void for_each_near_the_ends(std::span<const Item> open, auto visit) {
  const size_t first = std::min(open.size(), kNearestWork);
  std::ranges::for_each(open.first(first), visit);
  std::ranges::for_each(open.last(std::min(first, open.size() - first)), visit);
}

}  // namespace weft::explain
