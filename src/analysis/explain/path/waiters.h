// The two sides of a wait.
#pragma once

#include "analysis/explain/activity.h"
#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// One thread's turn with a stated lock. The lock was free from `free` until `taken`.
struct Hold {
  Timestamp free;
  Timestamp taken;
  ThreadId holder;
};

/// The one that ends at `ts` or next after it, in the wait of such an edge. It has no holder if the
/// events do not tell.
Hold hold_at(const Index& index, const Edge& lock_wait, Timestamp ts);

/// Who waits at the edge's end, and where, as of `ts`. It has no `next`.
Waiter waiter_at(const Index& index, const Edge& edge, Timestamp ts);

}  // namespace weft::explain
