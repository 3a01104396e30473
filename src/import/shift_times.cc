#include "import/shift_times.h"

#include <type_traits>

namespace weft {

void shift_times(Trace& trace, Duration shift) {
  if (shift == 0) return;
  for_each_table(trace, [&](auto, auto, auto& table) {
    table.for_each_column([&]<typename Cell>(std::string_view name, std::span<Cell> column) {
      if constexpr (std::is_same_v<Cell, Timestamp> || std::is_same_v<Cell, MaybeInt>) {
        if (name != "ts" && !name.ends_with("_ts")) return;
        for (Cell& cell : column) {
          if (const MaybeInt ts = cell) cell = *ts + shift;
        }
      }
    });
  });
}

}  // namespace weft
