#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

#include "base/units.h"
#include "capture/programs/lobby.h"

namespace weft {

/// Finds descendants of ours that use OpenCL or ONNX Runtime, but were started without the variables
/// that load the adapters, as by `env -i`. They have none of our code in them, so they cannot tell us.
class StraySearch {
 public:
  /// Those that are new. It looks often at first, and then every two seconds.
  std::vector<Lobby::Failure> look(Timestamp time);

 private:
  Timestamp start_ = now();
  Timestamp next_look_ = 0;
  std::set<pid_t> known_;
};

}  // namespace weft
