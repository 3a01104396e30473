// The functions that do more than leave a slice. Each of these replaces some entries of `table`.
#pragma once

#include "adapters/opencl/driver.h"

namespace weft::opencl {

/// Making queues, with profiling switched on and hidden; flushing them and waiting for them.
void hook_queues(cl_icd_dispatch& table);
/// Commands: kernels and transfers become tasks, and the rest carry dependencies.
void hook_enqueues(cl_icd_dispatch& table);
/// Waiting for events, asking about them and releasing them.
void hook_events(cl_icd_dispatch& table);

}  // namespace weft::opencl
