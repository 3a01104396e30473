// Who waited for whom. The nodes are moments on lanes. The order of the moments within a lane goes
// without saying, and each wait of one lane for another is an edge.
#pragma once

#include <span>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// It takes linear time to build, and any number of threads may ask at once.
class Graph {
 public:
  explicit Graph(const Index& index);

  /// Those that are of no one frame, in order of `to`, and into one moment the last to arrive last.
  std::span<const Edge> into(Lane lane) const;
  /// Those that bring the frame to a thread, in the same order.
  std::span<const Edge> hand_overs(UnitId unit) const;
  /// All edges, in no order.
  void for_each_edge(const std::function<void(const Edge&)>& visit) const;
};

}  // namespace weft::explain
