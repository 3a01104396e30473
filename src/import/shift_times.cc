#include "import/shift_times.h"

namespace weft {

void shift_times(Trace& trace, Duration shift) {
  if (shift == 0) return;
  for_each_table(trace, [&](auto, auto, auto& table) {
    table.for_each_column([&]<typename Cell>(const Column&, std::span<Cell> cells) {
      if constexpr (Moment<Cell>) {
        for (Cell& cell : cells) {
          if (const MaybeTime ts = cell) cell = *ts + shift;
        }
      }
    });
  });
}

}  // namespace weft
