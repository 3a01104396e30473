#pragma once

#include <cstdint>
#include <string>

#include "base/units.h"

namespace weft {

/// Shows on stderr that long work goes on. Work under half a second shows nothing. A terminal
/// gets one line that is redrawn and then erased; anything else gets a line every five seconds.
class Progress {
 public:
  /// With a `total` of 0, the time so far is shown in place of a percentage.
  Progress(std::string activity, uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  /// Reads the clock: call it per batch, not per event.
  void update(uint64_t done = 0);
  /// Makes way for other output.
  void erase();

 private:
  std::string activity_;
  uint64_t total_;
  bool terminal_;
  bool drawn_ = false;
  Timestamp start_;
  Timestamp next_;
};

}  // namespace weft
