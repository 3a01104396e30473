#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "config/capture_config.h"

namespace weft {

struct Trigger {
  Timestamp time;
  /// The snapshot reaches back at least to here.
  Timestamp since = time;
  std::string reason;
  /// It continues the incident before it, and needs no snapshot if that one's will hold it.
  bool continues = false;
};

/// Decides which stretches of a ring become snapshots. Each trigger gets its own, up to a burst;
/// in a storm, the snapshots then follow each other without overlap.
class FlightRecorder {
 public:
  struct Stretch {
    Timestamp from;
    Timestamp to;
    Trigger trigger;
  };

  static constexpr int kBurst = 16;

  explicit FlightRecorder(const Triggers& triggers);

  enum class Outcome { kNew, kJoined, kRefused };
  Outcome add(const Trigger& trigger);
  /// One for each trigger file that has appeared, or been touched, since the last call.
  std::vector<Trigger> check_files(Timestamp time);

  /// Of the snapshots that still wait for their end.
  std::optional<Timestamp> earliest_begin() const;
  std::optional<Timestamp> earliest_end() const;
  std::vector<Stretch> take_ended(Timestamp time);

 private:
  struct WatchedFile {
    std::string path;
    std::optional<Timestamp> changed;
    Timestamp quiet_until;
  };

  Duration before_;
  Duration after_;
  std::vector<WatchedFile> files_;
  std::vector<Stretch> waiting_;
  /// The snapshots so far have used up the allowance until this time.
  Timestamp paid_until_;
  Timestamp covered_until_;
};

}  // namespace weft
