// What the monitors in the programmable logic saw.
#pragma once

#include "import/xrt/profile_summary.h"
#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// Adds executions, as tasks, with their stalls; the activity of ports; and events of unknown type.
void add_device_activity(Spans& spans, RunBuilder& run);

/// If a device's trace buffer filled up, adds the rest of the run as a loss.
void add_buffer_loss(const Spans& spans, const ProfileSummary& summary, StringId device,
                     RunBuilder& run);

}  // namespace weft::xrt
