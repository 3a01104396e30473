#include "analysis/explain/periods/catching_up.h"

namespace weft::explain {

int64_t rounds_in(const Index& index, UnitId id) {
  if (index.units.source != UnitSource::kWakeUps) return 1;
  const Unit unit = index.units[id];
  return 1 + unit.dur / std::max<Duration>(index.units.periods.at(unit.stream), 1);
}

void discount_catching_up(const Index& index, const Baseline& baseline, Duration usual,
                          Share& piece) {
  if (usual == 0 || piece.excess <= 0 || rounds_in(index, piece.origin) == 1) return;
  const Unit unit = index.units[piece.origin];
  // Each round gains the time for which the loop would have slept.
  const Duration gain = index.units.periods.at(unit.stream) - baseline.typical;
  const Duration other_delays = unit.dur - baseline.typical - piece.excess;
  if (gain <= 0 || other_delays < gain) return;
  const int64_t repeats = std::min(other_delays / gain + 1, rounds_in(index, piece.origin));
  if (piece.excess - piece.excess / 4 > repeats * usual) return;
  piece.excess = piece.delay = 0;
  piece.function = {};
}

}  // namespace weft::explain
