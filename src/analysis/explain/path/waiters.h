// The two sides of a wait.
#pragma once

#include "analysis/explain/activity.h"
#include "analysis/explain/graph/edge.h"
#include "analysis/explain/index.h"
#include "analysis/explain/path/trail.h"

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

/// Calls `walk` for a thread that may be in the chain already. It does not wait for its own work.
void back_on(Trail& trail, ThreadId thread, auto walk) {
  const Waiter* const chain = trail.waiter;
  if (const Waiter* const waiter = find_waiter(chain, thread)) trail.waiter = waiter->next;
  walk();
  trail.waiter = chain;
}

}  // namespace weft::explain
