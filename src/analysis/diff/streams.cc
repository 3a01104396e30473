#include "analysis/diff/streams.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/diff/series.h"

namespace weft::diff {
namespace {

struct Outcomes {
  FrameCounts counts;
  std::vector<double> late;  // 1 or 0, for each frame whose fate is known

  void add(FrameStatus status) {
    ++counts.frames;
    if (status == FrameStatus::kMissed) ++counts.missed;
    if (status == FrameStatus::kDropped) ++counts.dropped;
    if (status != FrameStatus::kIncomplete) late.push_back(status == FrameStatus::kOk ? 0 : 1);
  }

  double share() const {
    return static_cast<double>(counts.missed + counts.dropped) / static_cast<double>(late.size());
  }

  /// Misses come in bursts, so the blocks give the variance; one frame more keeps it above 0.
  double variance(const Blocks& blocks) const {
    double squares = 0;
    for (const double block : blocks) squares += std::pow(block - share(), 2);
    return squares / (kBlocks * (kBlocks - 1)) + std::pow(static_cast<double>(late.size()), -2);
  }
};

std::optional<Estimate> late_change(const Outcomes& before, const Outcomes& after, double errors) {
  const auto old_blocks = block_means_of(before.late);
  const auto new_blocks = block_means_of(after.late);
  if (!old_blocks || !new_blocks) return std::nullopt;
  const double change = after.share() - before.share();
  const double margin =
      errors * std::sqrt(before.variance(*old_blocks) + after.variance(*new_blocks));
  return Estimate{change, std::max(change - margin, -1.0), std::min(change + margin, 1.0)};
}

}  // namespace

std::vector<StreamComparison> compare_streams(const Trace& old_trace, const Trace& new_trace,
                                              double errors) {
  std::map<std::string_view, std::pair<Outcomes, Outcomes>> streams;
  for (const Frame frame : old_trace.frames.rows()) {
    streams[old_trace.strings[frame.stream]].first.add(frame.status);
  }
  for (const Frame frame : new_trace.frames.rows()) {
    streams[new_trace.strings[frame.stream]].second.add(frame.status);
  }
  std::vector<StreamComparison> comparisons;
  for (const auto& [name, sides] : streams) {
    const auto& [before, after] = sides;
    comparisons.push_back(
        {std::string(name), before.counts, after.counts, late_change(before, after, errors)});
  }
  return comparisons;
}

}  // namespace weft::diff
