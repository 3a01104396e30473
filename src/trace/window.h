#pragma once

#include <optional>

#include "base/units.h"

namespace weft {

struct Trace;

/// The part of a trace to read, as times since its origin.
struct Window {
  std::optional<Duration> from;
  std::optional<Duration> to;
  /// For Outside::slices_named. A reader that has not read them all turns it off.
  bool keeps_slices_aside = true;

  bool is_whole() const { return !from && !to; }
};

/// Removes the rows that lie wholly outside. Those that cross an edge keep their true times,
/// and so does the frequency that each CPU had at the start.
void cut_to_window(Trace& trace, const Window& window);

}  // namespace weft
