#pragma once

#include <cstdint>
#include <vector>

#include "adapters/onnx/profile_event.h"

namespace weft::onnx {

struct Pause {
  int64_t ts_us;
  int64_t dur_us;
};

/// Between two operators, the runtime notes the first in its profile. Where operators are small,
/// that is much of the run, and must not pass for the program's own work. Empty where it is little.
std::vector<Pause> pauses_to_note(const std::vector<ProfileEvent>& operators,
                                  const ProfileEvent& whole);

/// About how long the runtime took to note all those operators. 0 if no pause tells.
int64_t time_to_note_us(const std::vector<ProfileEvent>& operators, const ProfileEvent& whole);

}  // namespace weft::onnx
