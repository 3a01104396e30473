// Horizon's UCP runtime writes the stages of a task as slices, and joins them by a flow.
#pragma once

#include <span>
#include <string_view>

#include "import/common/flows.h"
#include "trace/builder.h"

namespace weft::pftrace {

/// Adds a task and a frame for each lifecycle, and a run for each execution on a BPU. Warns if the
/// BPU's work is missing. Does nothing to the traces of other programs.
void rebuild_ucp_tasks(std::span<const FlowStep> steps, bool has_vendor_fields,
                       std::string_view file, TraceBuilder& builder);

}  // namespace weft::pftrace
