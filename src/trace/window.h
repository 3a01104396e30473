#pragma once

#include <optional>

#include "base/units.h"

namespace weft {

struct Trace;

/// The part of a trace to read, as times since its origin.
struct Window {
  std::optional<Duration> from;
  std::optional<Duration> to;

  bool is_whole() const { return !from && !to; }
  /// Whether anything of [first, last], also since the origin, is inside.
  bool touches(Duration first, Duration last) const {
    return (!from || last >= *from) && (!to || first <= *to);
  }
};

/// Removes the rows that lie wholly outside. Those that cross an edge keep their true times.
void cut_to_window(Trace& trace, const Window& window);

}  // namespace weft
