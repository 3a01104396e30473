// Reads what a producer has stated about its pipeline; see trace/pipeline_facts.h.
#pragma once

#include <vector>

#include "analysis/explain/activity.h"

namespace weft::explain {

bool is_clock_wait(const Trace& trace, SliceId slice);
/// Such a wait only uses up time that was to spare, so it is never a cause.
bool is_clock_wait(const Trace& trace, const Activity& activity);

/// What one element did to a stream's frames, for one reason.
struct Mishap {
  enum class Kind : uint8_t { kHeldUp, kDroppedFull, kDroppedLate, kLeftOut };

  StringId element;
  Kind kind{};
  /// Their numbers, in order.
  std::vector<int64_t> frames;
};

/// Those with the most frames first.
std::vector<Mishap> find_mishaps(const Trace& trace, StringId stream);

}  // namespace weft::explain
