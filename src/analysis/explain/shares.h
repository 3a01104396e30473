// The arithmetic of blame: how a frame's excess is divided among its causes.
#pragma once

#include <vector>

#include "analysis/explain/baseline.h"
#include "analysis/explain/functions/finding.h"

namespace weft::explain {

/// All of a frame's time that has one kind and culprit.
struct Cause {
  Blame blame;
  /// Of the part with the most excess.
  Activity activity;
  Duration dur = 0;
  /// Against a typical frame; may be negative.
  Duration excess = 0;
  /// The frame in which it happened, and when.
  UnitId origin;
  Timestamp ts;
  Timestamp end;
  FunctionFinding function;
};

/// A cause, with what the frames behind need to know.
struct Share : Cause {
  /// The excess, if that is more than noise.
  Duration delay = 0;
  /// When this frame was first held up by it.
  Timestamp felt_ts;
  /// The part of the excess that was spent in queues behind other frames.
  Duration inherited = 0;
  /// Through how many frames it has been passed on since it was `earlier_delay`.
  int hops = 0;
  Duration earlier_delay = 0;
};
using Shares = std::vector<Share>;

bool ranks_higher(const Cause& left, const Cause& right);

/// How much longer each of a path's pieces took than usual.
std::vector<Duration> find_excesses(std::span<const Tally::Entry> entries,
                                    const Baseline& baseline);

/// The excess beyond which a piece counts as having taken longer.
Duration noise_limit(const Baseline::Usual& usual, const Baseline& baseline);

/// Moves the excess of a piece of `unit` to the claims on it, in proportion to their `delay` and no
/// further than that reaches. What they get is added to `into`.
void settle(Share& piece, Shares claims, const Unit& unit, const Baseline& baseline, Shares& into);

/// A slice that computes for longer on a busy machine is also preempted for longer, and would not
/// have been otherwise. So that preemption ranks below it, and frames behind inherit the rest as
/// the slice's. `pieces` are the shares of a path's `entries`.
void discount_provoked(std::span<const Tally::Entry> entries, std::span<Share> pieces);

/// Sums those of one blame.
void merge(Shares& shares);

/// In a pipeline that is always full, a longer wait at one stage means a shorter one at the next.
/// This leaves as excess only what a frame queued for in all, beyond the standing queue. That queue
/// itself is the cause only under overload, and of frames to which nothing else happened.
void weigh_standing_queue(Shares& shares, const PathSums& path, const Baseline& baseline);

}  // namespace weft::explain
