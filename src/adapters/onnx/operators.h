#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>

#include "adapters/onnx/caveats.h"

namespace weft::onnx {

/// Records the operators in a session's profile that began at the wall time `origin_ns`. `runs` are
/// in the order in which they ended. What belongs to none of them, such as a forked child's
/// inheritance, is left out. A run that is not in it, or all if it is null, is marked as a loss.
void record_operators(std::FILE* profile, int64_t origin_ns, const std::deque<Run>& runs,
                      Caveats& caveats);

}  // namespace weft::onnx
