#pragma once

#include <sys/types.h>

#include <vector>

#include "base/file.h"
#include "capture/programs/lobby.h"
#include "format/beacon.h"

namespace weft {

/// Leads descendants that have lost WEFT_CAPTURE to a capture's folder, and hears of those that
/// cannot reach it; see format/beacon.h.
class CaptureBeacon {
 public:
  explicit CaptureBeacon(const File& folder);

  /// For that process, or this one if 0, and the children that it has from now on.
  void light_in(pid_t process) const;
  /// Those that have told us since the last call.
  std::vector<Lobby::Failure> take_absences();

 private:
  format::Beacon beacon_;
  File socket_;
  size_t absences_ = 0;
};

}  // namespace weft
