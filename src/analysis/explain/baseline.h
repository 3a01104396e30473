// What a typical frame looks like.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/explain/path/trail.h"
#include "analysis/explain/pieces.h"

namespace weft::explain {

/// Medians over those of a set of like frames that did not queue.
struct Baseline {
  struct Usual {
    Duration on_path = 0;
    /// How far `on_path` strays from frame to frame.
    Duration noise = 0;
    /// With what lies beside the path, such as the other branches of a fork.
    Duration in_all = 0;
  };

  Usual of(PieceId piece) const {
    const auto found = pieces.find(piece.index());
    return found == pieces.end() ? Usual() : found->second;
  }

  std::unordered_map<uint32_t, Usual> pieces;
  Duration typical = 0;
  /// The durations that `typical` is the median of.
  std::vector<Duration> durations;

  // Medians over all the frames.
  Duration overall = 0;
  Duration standing_queue = 0;
  /// Whether most frames spend much of their time waiting for others.
  bool is_saturated = false;
};

/// Those of one stream, by place in a batch.
class Baselines {
 public:
  /// `members` are in order of time.
  Baselines(std::span<const UnitId> members, Trail& trail, Pieces& pieces);

  /// There are none if no member is complete.
  const std::map<uint32_t, Baseline>& by_place() const { return by_place_; }
  const Baseline& of(const Unit& unit) const;

 private:
  std::map<uint32_t, Baseline> by_place_;
};

/// Sums all that the unit itself had to do.
void tally_own_work(UnitId unit, Trail& trail, Pieces& pieces, Tally& tally);

}  // namespace weft::explain
