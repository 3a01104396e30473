// A loop that has overrun hurries through the periods that it missed, all in one long frame.
#pragma once

#include "analysis/explain/shares.h"

namespace weft::explain {

/// In how many periods of its thread a frame lies. It is 1 for any other kind of frame.
int64_t rounds_in(const Index& index, UnitId id);

/// Takes away the excess of a piece that only did its usual work again, as often as the frame's
/// other delays call for.
void discount_catching_up(const Index& index, const Baseline& baseline, Duration usual,
                          Share& piece);

}  // namespace weft::explain
