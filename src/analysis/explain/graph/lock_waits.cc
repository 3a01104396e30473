// The waits for locks that a producer has stated. Each gets one edge, from the last release. With
// an edge from every holder, a crowd of waiters would make the graph quadratic.
#include "analysis/explain/graph/passes.h"

namespace weft::explain {
namespace {

/// When the thread's last sleep in the wait ended. From then on, it needed only a CPU.
Timestamp end_of_sleeps(const Index& index, ThreadId thread, Timestamp released, Timestamp got) {
  Timestamp awake = released;
  index.states.for_each_between(
      thread.index(), released, got, [&](Id<ThreadState> id, Timestamp, Timestamp end) {
        if (index.state_of(index.trace.thread_states[id]) == RunState::kAsleep) awake = end;
      });
  return awake;
}

}  // namespace

void link_lock_waits(const Index& index, Edges& edges) {
  for (const ThreadId thread : index.trace.threads.ids()) {
    for (const SliceId wait : index.locks.waits.all(thread.index())) {
      const std::span<const Release> releases = index.locks.releases_during(wait);
      if (releases.empty() || releases.back().thread == thread) continue;
      const auto [released, holder] = releases.back();
      const Timestamp got = index.locks.waits.end_of(wait);
      edges.push_back({.from = {{holder}, released},
                       .to = {{thread}, end_of_sleeps(index, thread, released, got)},
                       .since = index.trace.slices[wait].ts,
                       .rule = Rule::kLock});
    }
  }
}

}  // namespace weft::explain
