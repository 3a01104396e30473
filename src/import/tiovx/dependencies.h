// The log has none of a graph's edges. But a node never starts before its inputs are done, so each
// true edge is among the orders that hold in every frame.
#pragma once

#include <bitset>
#include <cstddef>
#include <span>
#include <vector>

#include "import/tiovx/targets.h"
#include "trace/rows.h"

namespace weft::tiovx {

/// Of one graph.
constexpr size_t kMostNodes = 256;

struct NodeRun {
  /// The node's number within its graph.
  size_t node = 0;
  const Span* span = nullptr;
  TaskId task;
  /// Null if the node's target is unknown.
  const TargetWork* target = nullptr;
};

/// A frame.
struct GraphRun {
  Timestamp ts;
  std::vector<NodeRun> runs;
};

using NodeSet = std::bitset<kMostNodes>;
/// For each node of a graph, those that were done before it began, in every frame that has both.
using Precedence = std::vector<NodeSet>;

Precedence find_precedence(std::span<const GraphRun> frames, size_t nodes);

/// The nodes before `node`, without those that are also before another of them.
std::vector<size_t> direct_inputs(size_t node, const Precedence& precedence);

/// Within each frame, of each node on its direct inputs.
std::vector<TaskDep> infer_dependencies(std::span<const GraphRun> frames,
                                        const Precedence& precedence);

}  // namespace weft::tiovx
