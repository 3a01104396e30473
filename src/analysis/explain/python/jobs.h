// A Python frame's jobs in an executor. Waits for the GIL blur when one is given and when its
// result is taken, so these go by what the threads did, and not by how promptly.
#pragma once

#include <optional>

#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// When a turn that is still open at `pickup` handed the frame to that thread, if it did. The
/// frame's own thread gives jobs away, and a job gives its result back just before it ends.
MaybeTime find_job_hand_over(const Index& index, const Turn& open, Moment pickup);

/// Whether the open turn is a job that its frame left running, which waits for nothing of the
/// frame's.
bool is_left_running(const Index& index, const Turn& open, Moment pickup);

/// The edge for a turn's wait for a job, where no wake-up shows it.
std::optional<Edge> find_wait_for_job(const Index& index, const Turn& turn, const Turn& job);

}  // namespace weft::explain
