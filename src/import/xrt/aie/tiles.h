#pragma once

#include <vector>

#include "import/xrt/run_builder.h"
#include "import/xrt/run_files.h"

namespace weft::xrt::aie {

/// What a tile's core did, before it is divided into tasks.
struct Core {
  TrackId engine;
  /// Whether its times are the host's.
  bool is_synchronised = false;
  /// The outermost functions within the core's main loop. Both lists are in order of time.
  std::vector<SliceId> kernels;
  std::vector<Stall> stalls;
};

/// Adds the functions and other events of every tile as slices, and each array's clock.
std::vector<Core> add_tiles(const RunFiles& files, RunBuilder& run);

}  // namespace weft::xrt::aie
