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

/// Splits frames into causes. It remembers what each frame passes on to those behind it.
class CauseFinder {
 public:
  explicit CauseFinder(const Index& index);

  /// Learns what is typical of a stream. This must come before any question about its frames.
  const Baselines& add_stream(std::span<const UnitId> members);

  /// They sum to the frame's duration, and the greatest excess is first.
  std::vector<Cause> causes_of(UnitId unit);
  /// The first of those; a frame that takes no time has none.
  std::optional<Cause> main_cause_of(UnitId unit);
  /// In order of time.
  std::vector<Step> path_of(UnitId unit);
  const Baseline& baseline_of(UnitId unit) const;
  const Waiter& waiter(WaiterId id) const { return waiters_[id.index()]; }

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

  Shares shares_of(UnitId unit);
  void discount_standing_queue(Shares& shares, const Unit& unit, const Baseline& baseline) const;
  /// Nothing while a frame ahead is not done; those are added to `pending`.
  std::optional<Shares> split(UnitId unit, std::vector<UnitId>& pending);
  Shares gather_claims(std::span<const Lead* const> leads, UnitId unit);
  static void settle(Share& piece, Shares claims, const Baseline& baseline, Shares& into);
  /// Sums those of one blame.
  void merge(Shares& shares);

  const Index& index_;
  std::vector<Waiter> waiters_;
  Trail trail_;
  Pieces pieces_;
  std::map<StringId, Baselines> baselines_;
  std::vector<uint32_t> merge_slots_;
  Tally on_path_;
  Tally own_work_;
  /// By unit, once it is done.
  std::vector<std::optional<Shares>> delays_;
};

}  // namespace weft::explain
