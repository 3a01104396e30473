#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/explain/baseline.h"
#include "analysis/explain/shares.h"

namespace weft::explain {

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
  /// Learns what is typical of every stream.
  explicit CauseFinder(Walkers& walkers);

  const Baselines& baselines_of(StringId stream) const { return baselines_.at(stream); }
  const Baseline& baseline_of(UnitId unit) const {
    return baselines_of(index_.units[unit].stream).of(index_.units[unit]);
  }
  Duration excess_of(UnitId unit) const {
    return index_.units[unit].dur - baseline_of(unit).typical;
  }

  /// They sum to the frame's duration, and the greatest excess is first.
  std::vector<Cause> causes_of(UnitId unit) { return causes_until(unit, {}); }
  /// The same for the path from when a frame was due to a moment of its work. It need not be
  /// complete.
  std::vector<Cause> causes_until(UnitId unit, Moment until);
  /// Each with the first of its causes.
  std::vector<SlowFrame> explain(std::span<const UnitId> units);

 private:
  /// A frame's path: all of it, or with a lane in `until`, to that moment.
  struct Reach {
    UnitId unit;
    Moment until;

    auto operator<=>(const Reach&) const = default;
  };
  /// What a path passes on to the frames that wait for it.
  struct Legacy {
    Shares delays;
    std::vector<TrackId> own_tracks;
  };

  /// The leads of the pieces that took longer than usual. The others have nothing to explain.
  auto open_leads(UnitId unit, const PathSums& path) const {
    const auto is_open = [&path, &baseline = baseline_of(unit)](const Lead& lead) {
      const Tally::Entry& entry = path.entries[lead.step];
      return entry.total > baseline.of(entry.piece).on_path;
    };
    return path.leads | std::views::filter(is_open);
  }
  /// The path whose delays a lead passes on, as far as the legacies so far tell.
  Reach reach_of(const Lead& lead, UnitId unit) const;
  /// Splits the paths that it waited for first, if they are not done yet.
  Shares shares_of(Reach wanted, const PathSums& path);
  /// Those paths must be done.
  Shares split(UnitId id, const PathSums& path, Walker& walker) const;
  Shares gather_claims(std::span<const Lead* const> leads, UnitId unit) const;

  const Index& index_;
  Walkers& walkers_;
  std::map<StringId, Baselines> baselines_;
  std::map<Reach, Legacy> legacies_;
};

}  // namespace weft::explain
