#pragma once

#include "import/xrt/host_calls.h"
#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// Adds the host's reads, writes and copies as tasks on `device`, linked to their calls.
void add_transfers(Spans& spans, const HostCalls& calls, StringId device, RunBuilder& run);

/// Adds what the DEPENDENCIES section states, once transfers and kernels have their tasks.
void add_dependencies(const Spans& spans, RunBuilder& run);

}  // namespace weft::xrt
