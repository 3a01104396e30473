// A pipelined graph logs each of its slots under an id of its own, and names only the first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "import/tiovx/spans.h"

namespace weft::tiovx {

/// Only so many graphs of a log are given more slots, and nodes.
constexpr size_t kMostGraphs = 64;

struct PipelineSlot {
  uint64_t id = 0;
  /// In order of time.
  std::vector<Span> frames;
};

struct Graph {
  /// That of its lowest slot.
  uint64_t id = 0;
  std::map<uint32_t, PipelineSlot> slots;

  /// The last frame on the run's slot that began before it; or null.
  const Span* frame_before(const Span& run) const;
  /// The frame that the run of one of its nodes was for; or null.
  const Span* frame_of(const Span& run) const;
};

std::vector<Graph> find_graphs(const SpansById& graph_spans, const Names& names);

}  // namespace weft::tiovx
