#include "analysis/explain/path/waiters.h"

#include "analysis/explain/python/waits.h"

namespace weft::explain {
namespace {

SliceId wait_of(const Index& index, const Edge& lock_wait) {
  return index.locks.waits.at(lock_wait.to.lane.thread.index(), lock_wait.from.ts).id;
}

}  // namespace

Hold hold_at(const Index& index, const Edge& lock_wait, Timestamp ts) {
  const std::span<const Release> releases = index.locks.releases_during(wait_of(index, lock_wait));
  const auto release = std::ranges::lower_bound(releases, ts, {}, &Release::ts);
  if (release == releases.end()) return {};
  if (release == releases.begin()) return {lock_wait.since, lock_wait.since, release->thread};
  const Timestamp free = std::prev(release)->ts;
  const Id<ThreadState> id = index.states.at(release->thread.index(), free).id;
  const ThreadState row = id ? index.trace.thread_states[id] : ThreadState();
  // A thread that was sleeping for its own sake as the lock became free cannot have taken it then.
  const bool rests =
      id && index.state_of(row) == RunState::kAsleep && !index.locks.wait_around(row);
  return {free, rests ? row.ts + row.dur : free, release->thread};
}

Waiter waiter_at(const Index& index, const Edge& edge, Timestamp ts) {
  const ThreadId thread = edge.to.lane.thread;
  // Where its thread is says nothing of a coroutine that is suspended.
  if (edge.unit && index.runs_python(thread)) {
    const AwaitPlace* const place = find_place_before(index, edge.unit, ts);
    return {.thread = thread,
            .slice = index.slice_at(thread, edge.since).id,
            .stack = place != nullptr ? place->stack : CallsiteId(),
            .is_awaiting = true};
  }
  Waiter waiter{.thread = thread,
                .slice = index.place_at(thread, ts).id,
                .stack = index.stacks.blocked_at(thread, std::min(ts, edge.from.ts))};
  if (edge.rule == Rule::kLock) {
    waiter.lock = name_of(index.trace, wait_of(index, edge));
  } else if (index.runs_python(thread)) {
    waiter.lock = lock_in(index.stacks, waiter.stack);
  }
  return waiter;
}

}  // namespace weft::explain
