// Who waited for whom. The nodes are moments on lanes. The order of the moments within a lane goes
// without saying, and each wait of one lane for another is an edge.
#pragma once

#include <functional>
#include <span>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// It takes linear time to build, and any number of threads may ask at once. No edge leads back in
/// time.
class Graph {
 public:
  explicit Graph(const Index& index);

  /// Those that are of no one frame, in order of `to`, and into one moment the last to arrive last.
  std::span<const Edge> into(Lane lane) const {
    return lane.task ? into_tasks_[lane.task.index()] : into_threads_[lane.thread.index()];
  }
  /// Those that bring the frame to a thread, in the same order.
  std::span<const Edge> hand_overs(UnitId unit) const { return hand_overs_[unit.index()]; }

  /// Calls `visit` for every edge, with its slack: by how much it could have come later, and held
  /// up nothing.
  void for_each_edge(const std::function<void(const Edge&, Duration slack)>& visit) const;

 private:
  Buckets<Edge> into_threads_;
  Buckets<Edge> into_tasks_;
  Buckets<Edge> hand_overs_;
};

/// Of edges in order of `to`, those that lead to `ts` or earlier.
inline std::span<const Edge> edges_until(std::span<const Edge> edges, Timestamp ts) {
  const auto end =
      std::ranges::upper_bound(edges, ts, {}, [](const Edge& edge) { return edge.to.ts; });
  return {edges.begin(), end};
}

}  // namespace weft::explain
