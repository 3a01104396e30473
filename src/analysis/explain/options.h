#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"

namespace weft::explain {

struct Options {
  /// Explain this frame, late or not, and no other.
  std::optional<int64_t> frame;
  /// The slice whose instances stand for frames.
  std::optional<std::string> per;
  /// The thread whose wake-ups stand for frames.
  std::optional<std::string> thread;
  /// In place of the recorded ones; 0 for none.
  std::optional<Duration> deadline;
};

}  // namespace weft::explain
