#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <vector>

#include "base/units.h"
#include "capture/programs/lobby.h"

namespace weft {

/// Finds descendants of ours whose events are lost, and which cannot tell us so: they use OpenCL or
/// ONNX Runtime without the variables that load the adapters, or have libweft and no way to us.
class StraySearch {
 public:
  explicit StraySearch(bool expects_adapters) : expects_adapters_(expects_adapters) {}

  /// Those that are new. It looks often at first, and then every two seconds.
  std::vector<Lobby::Failure> look(Timestamp time);

 private:
  std::optional<Lobby::Failure::Cause> examine(pid_t pid) const;

  bool expects_adapters_;
  Timestamp start_ = now();
  Timestamp next_look_;
  /// Since when each has looked like one; kReported once we have said so.
  std::map<pid_t, Timestamp> suspects_;
  static constexpr Timestamp kReported = kMaxTimestamp;
};

}  // namespace weft
