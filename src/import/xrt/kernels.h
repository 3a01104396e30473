#pragma once

#include "import/xrt/host_calls.h"
#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// Makes one task of each kernel's call, enqueue and execution, as far as the run has them, and
/// links the calls that waited. Executions and transfers must have their tasks. `device` stands in
/// where the files name none.
void add_kernel_launches(Spans& spans, const HostCalls& calls, StringId device, RunBuilder& run);

}  // namespace weft::xrt
