// The sentences about frames that were dropped or never ended. Each is one line.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/explanation.h"

namespace weft::explain {

/// Drops with the same kind and culprit.
struct DropPattern {
  std::vector<const Drop*> drops;
  const Drop* worst = nullptr;
  size_t frames = 0;
};

/// Frames that never ended come first, and then the patterns that cost the most frames.
std::vector<DropPattern> group_drops(const Units& units, const Stream& stream);

/// A line for each queue that was full, and each element that said it dropped the stream's frames.
std::string describe_mishaps(const Trace& trace, StringId stream);

class DropWords {
 public:
  explicit DropWords(const Explanation& explanation)
      : explanation_(explanation),
        trace_(explanation.index().trace),
        units_(explanation.index().units) {}

  /// "Frames 41-43 were dropped while frame 40 was in the pipeline: probably backup held CPU 1."
  std::string finding(const Drop& drop) const;
  /// One of its causes in full.
  std::string detail(const Drop& drop, const Cause& cause) const;
  /// "It repeats: 3 times, at frames ..."; empty if it does not.
  std::string repeats(const DropPattern& pattern) const;
  /// Whether its causes took longer than usual and then ended. Otherwise their whole time counts.
  bool is_delay(const Drop& drop) const;

 private:
  std::string describe_frames(const Drop& drop) const;
  std::string describe_last_place(const Drop& drop) const;

  const Explanation& explanation_;
  const Trace& trace_;
  const Units& units_;
};

}  // namespace weft::explain
