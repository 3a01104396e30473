// How long the collectives of a stream waited for other ranks.
#pragma once

#include <map>
#include <optional>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/throughput/spell.h"
#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {

class RankWaits {
 public:
  /// `collectives` are the edges of `link_collectives`.
  RankWaits(const Index& index, const Edges& collectives, const Spell& spell,
            const Coverage& watched);

  /// Takes the waits out of the engine's use.
  void discount(TrackId id, Resource& engine) const;
  /// The rank that most frames wait for, and for a good part of their time.
  std::optional<Resource> slower_rank() const;

 private:
  /// By the device of the last rank to join; under none, where that is not known.
  using Waits = std::map<StringId, std::vector<Interval>>;

  double share_of(const std::vector<Interval>& waits) const;

  const Index& index_;
  const Spell& spell_;
  const Coverage& watched_;
  std::map<TrackId, Waits> of_engine_;
  std::map<StringId, std::map<UnitId, std::vector<Interval>>> for_rank_;
};

}  // namespace weft::explain
