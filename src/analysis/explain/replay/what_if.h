// What changes would gain: those that the user asks about, or else the best of a few.
#pragma once

#include "analysis/explain/explanation.h"
#include "analysis/explain/replay/forecast.h"

namespace weft::explain::replay {

/// What a stream's problem is.
enum class Goal : uint8_t { kMisses, kTypical, kRate };

struct Proposal {
  Change change;
  /// Its name is that of threads which took CPUs from the stream's.
  bool is_hog = false;
  Prediction prediction;
};

struct Advice {
  StringId stream;
  Goal goal{};
  /// The numbers of the first and last frame, if only some were replayed.
  std::optional<std::pair<int64_t, int64_t>> frames;
  /// The greatest gain first.
  std::vector<Proposal> best;
  /// The slice or task with the most time of its own, if it gains nothing.
  std::optional<Proposal> in_vain;
};

struct WhatIf {
  /// As asked, and what they would all together do to each stream.
  std::vector<Change> changes;
  std::vector<Prediction> predictions;
  /// If none was asked.
  std::optional<Advice> advice;
};

/// Throws if a change names nothing in the trace.
WhatIf find_what_if(const Explanation& explanation, std::span<const Change> changes);

/// For the stream with the most misses, or else the most time. There is none if its frames are too
/// large to replay in passing.
std::optional<Advice> find_advice(const Explanation& explanation);

/// Whether the change makes a difference in that respect that a user would notice.
bool gains(const Prediction& prediction, Goal goal);

}  // namespace weft::explain::replay
