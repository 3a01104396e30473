#pragma once

#include "import/xrt/run_builder.h"

namespace weft::xrt {

/// XRT has no frames. Where the host sends work off and waits for all of it, again and again, this
/// makes a frame of each time. The tasks must have their links.
void add_iterations_as_frames(RunBuilder& run);

}  // namespace weft::xrt
