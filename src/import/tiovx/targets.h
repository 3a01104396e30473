#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "import/tiovx/spans.h"

namespace weft::tiovx {

/// The target of each node, by their ids. The log does not say, but a target's worker logs a span
/// closely around each node that it runs. A node that is never within one is left out.
std::map<uint64_t, uint64_t> find_targets(const Spans& spans);

/// The longest that one core takes to wake a target on another.
constexpr Duration kLongestReaction = 500 * kMicrosecond;

/// What a target did for all graphs, in order of time.
struct TargetWork {
  std::vector<Span> runs;
  /// When it took a node from its queue and did not run it, as it does with one that lacks a
  /// buffer.
  std::vector<Timestamp> refusals;
};

/// By the id of each target that ran a node. `targets` is what find_targets returns.
std::map<uint64_t, TargetWork> find_work(const Spans& spans,
                                         const std::map<uint64_t, uint64_t>& targets);

}  // namespace weft::tiovx
