// What a typical frame looks like.
#pragma once

#include <map>

#include "analysis/explain/functions/hot_spots.h"
#include "analysis/explain/walkers.h"

namespace weft::explain {

/// Medians over a set of like frames. Those that queued are left out, unless nearly all do.
struct Baseline {
  struct Usual {
    Duration on_path = 0;
    /// How far `on_path` strays from frame to frame.
    Duration noise = 0;
    /// With what lies beside the path, such as the other branches of a fork.
    Duration in_all = 0;
    /// For one that most frames lack: in those that have it.
    Duration when_there = 0;
  };

  Usual of(const Piece& piece) const {
    const auto found = pieces.find(piece);
    return found == pieces.end() ? Usual() : found->second;
  }

  /// The stacks of a piece, in the frames in which it took its usual time or less.
  struct UsualStacks {
    Profile profile;
    /// Of the Python code that waited for the piece, if that is another process's.
    Profile callers;
    size_t frames = 0;
  };

  const UsualStacks& stacks_of(const Piece& piece) const {
    static const UsualStacks kNone;
    const auto found = stacks.find(piece);
    return found == stacks.end() ? kNone : found->second;
  }

  PieceMap<Usual> pieces;
  PieceMap<UsualStacks> stacks;
  UsualCalls usual_calls;
  std::vector<HotSpot> hot_spots;
  std::map<Group, Duration> groups;
  Duration typical = 0;
  /// The durations that `typical` is the median of.
  std::vector<Duration> durations;

  /// The median over all the frames.
  Duration overall = 0;
  /// The usual wait behind earlier frames, in a pipeline that is always full; otherwise 0. The
  /// `pieces` include it.
  Duration standing_queue = 0;
  /// The frame behind which it formed.
  UnitId queue_origin;
  /// Whether that is a fault, and so no part of `typical`: it misses the deadline, or came later.
  bool is_overloaded = false;
  /// Whether most frames spend much of their time waiting for others.
  bool is_saturated = false;
};

/// Those of one stream: one for each set of like frames.
class Baselines {
 public:
  /// `members` are in order of time.
  Baselines(std::span<const UnitId> members, Walkers& walkers);

  /// Whether its operators had stopped being recorded, and its place in a batch.
  using Likeness = std::pair<bool, uint32_t>;

  /// There are none if no member is complete.
  const std::map<Likeness, Baseline>& all() const { return all_; }
  const Baseline& of(const Unit& unit) const {
    if (all_.empty()) return none_;
    const auto next = all_.upper_bound(likeness_of(unit));
    return (next == all_.begin() ? next : std::prev(next))->second;
  }

  bool is_bare(const Unit& unit) const { return unit.ts >= bare_since_; }

 private:
  Likeness likeness_of(const Unit& unit) const {
    return {is_bare(unit), unit.is_poll ? 1 : unit.place_in_batch};
  }

  Timestamp bare_since_;
  std::map<Likeness, Baseline> all_;
  Baseline none_;
};

}  // namespace weft::explain
