// Writes down what was inferred. Each link marks its call and its task as `inferred`.
#pragma once

#include <span>
#include <vector>

#include "import/xrt/run_builder.h"

namespace weft::xrt {

/// With no slice at an end, there is no flow.
void link_slices(SliceId from, SliceId to, RunBuilder& run);
void link_submit(SliceId call, TaskId task, SliceId first_activity, RunBuilder& run);
void link_wait(SliceId call, TaskId task, SliceId last_activity, RunBuilder& run);

/// Where a task's work ends, as the host sees it.
struct Ending {
  TaskId task;
  SliceId slice;
};

/// A call that blocks is taken to have waited for the last task to end before it returned.
void link_blocking_waits(std::span<const SliceId> waits, std::vector<Ending> endings,
                         RunBuilder& run);

/// For calls that might have caused something in the trace, and cannot be told apart.
void count_unlinked(size_t calls, RunBuilder& run);

}  // namespace weft::xrt
