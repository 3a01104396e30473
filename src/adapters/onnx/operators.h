#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>

#include "adapters/onnx/caveats.h"

namespace weft::onnx {

struct ProfileFacts {
  /// The wall time at which it began.
  int64_t origin_ns;
  /// Operators may run on other threads than their run.
  bool is_parallel;
  /// We switched it on, so the time that it took is ours.
  bool is_ours;
};

/// Records the operators in a session's profile. `runs` are
/// in the order in which they ended. What belongs to none of them, such as a forked child's
/// inheritance, is left out. A run that is not in it, or all if it is null, is marked as a loss.
void record_operators(std::FILE* profile, const ProfileFacts& facts, const std::deque<Run>& runs,
                      Caveats& caveats);

}  // namespace weft::onnx
