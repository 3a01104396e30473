#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "import/tiovx/graphs.h"

namespace weft::tiovx {

struct Membership {
  /// A position among the graphs.
  size_t graph = 0;
  /// Whether another graph fits as well, and the table of names does not decide.
  bool is_ambiguous = false;
};

/// The graph of each node, by its id: that in each of whose frames it runs once, on the frame's
/// slot. A node that is never within a frame is left out.
std::map<uint64_t, Membership> find_memberships(const SpansById& nodes,
                                                std::span<const Graph> graphs, const Names& names);

}  // namespace weft::tiovx
