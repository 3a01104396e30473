// TIOVX's scheduler in small: each target runs the nodes that are ready for it, in turn. Times are
// microseconds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tiovx/log_file.h"

namespace weft::test {

struct SimulatedNode {
  Subject subject;
  Subject target;
  uint64_t us = 0;
  /// Positions of earlier nodes.
  std::vector<size_t> inputs;
  /// If it has one, it takes most of the node's time.
  Subject kernel_event;
};

struct SimulatedGraph {
  std::string name;
  /// One for each slot of the pipeline.
  std::vector<uint64_t> ids;
  uint64_t first_us = 0;
  uint64_t period_us = 0;
  size_t frames = 0;
  std::vector<SimulatedNode> nodes;
  /// Of each node's output. With none free, the node is blocked until its readers are done.
  size_t buffers = 16;
};

/// A run in the first graph that takes longer: in its kernel event, if it has one.
struct Plant {
  size_t frame = 0;
  size_t node = 0;
  uint64_t extra_us = 0;
};

struct Simulation {
  std::vector<Subject> table;
  std::vector<LogRecord> records;
  /// Of each run: "graph,frame,node,target,start,end".
  std::vector<std::string> runs;
};

Simulation simulate(const std::vector<SimulatedGraph>& graphs, const Plant& plant, uint32_t seed);

/// One or two graphs with branches, which share targets and keep up with their sources.
std::vector<SimulatedGraph> random_graphs(uint32_t seed);

}  // namespace weft::test
