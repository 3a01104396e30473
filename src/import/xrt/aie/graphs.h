#pragma once

#include <span>

#include "import/xrt/aie/tiles.h"
#include "import/xrt/host_calls.h"
#include "import/xrt/run_builder.h"

namespace weft::xrt::aie {

/// Makes tasks of the cores' kernels, and adds their stalls. What a core did for one run of a graph
/// is one task, linked to the calls that ran, updated and ended the graph. Any other kernel is a
/// task by itself.
void add_graph_runs(std::span<const Core> cores, const HostCalls& calls, RunBuilder& run);

}  // namespace weft::xrt::aie
