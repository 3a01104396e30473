#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/explain/baseline.h"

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
};

struct SlowFrame {
  UnitId unit;
  /// Against the typical frame of its place in a batch, if it is in one.
  Duration excess = 0;
  /// The one with the greatest excess. A frame that took no time has one of no time.
  Cause cause;
};

/// Splits frames into causes. It remembers what each frame passes on to those behind it.
class CauseFinder {
 public:
  explicit CauseFinder(Walkers& walkers) : index_(walkers.index), walkers_(walkers) {}

  /// Learns what is typical of a stream. This must come before any question about its frames.
  const Baselines& add_stream(std::span<const UnitId> members);

  /// They sum to the frame's duration, and the greatest excess is first.
  std::vector<Cause> causes_of(UnitId unit);
  /// Each with the first of those.
  std::vector<SlowFrame> explain(std::span<const UnitId> units);
  Duration excess_of(UnitId unit) const {
    return index_.units[unit].dur - baseline_of(unit).typical;
  }
  const Baseline& baseline_of(UnitId unit) const {
    return baselines_.at(index_.units[unit].stream).of(index_.units[unit]);
  }

 private:
  /// A cause, with what the frames behind need to know.
  struct Share : Cause {
    /// The excess, if that is more than noise.
    Duration delay = 0;
    /// When this frame was first held up by it.
    Timestamp felt_ts;
    /// Through how many frames it has been passed on since it was `earlier_delay`.
    int hops = 0;
    Duration earlier_delay = 0;

    /// Counts a hop, after which `rest` is left. False once it has stopped draining.
    bool pass_on(Duration rest, const Baseline& baseline);
  };
  using Shares = std::vector<Share>;

  /// The frames whose delays may have been passed on to this one.
  auto frames_ahead(UnitId unit, const PathSums& path) const {
    const auto is_to_blame = [&path, &baseline = baseline_of(unit)](const Lead& lead) {
      const Tally::Entry& entry = path.entries[lead.step];
      return lead.ahead && entry.total > baseline.of(entry.piece).on_path;
    };
    return path.leads | std::views::filter(is_to_blame) | std::views::transform(&Lead::ahead);
  }
  /// Splits the frames ahead first, if they are not done yet.
  Shares shares_of(UnitId unit, const PathSums& path);
  void discount_standing_queue(Shares& shares, UnitId id) const;
  /// The frames ahead must be done.
  Shares split(UnitId unit, const PathSums& path, Walker& walker) const;
  Shares gather_claims(std::span<const Lead* const> leads, UnitId unit) const;
  static void settle(Share& piece, Shares claims, const Baseline& baseline, Shares& into);
  /// Sums those of one blame.
  static void merge(Shares& shares);

  const Index& index_;
  Walkers& walkers_;
  std::map<StringId, Baselines> baselines_;
  /// Of the frames in a queue that are done.
  HashMap<UnitId, Shares> delays_;
};

}  // namespace weft::explain
