#include "analysis/explain/functions/twin_waits.h"

#include "analysis/explain/graph/spells.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

/// None for a timer.
ThreadId waker_of(const Index& index, const ThreadState& sleep) {
  const std::optional<ThreadState> wake = index.states.after(sleep);
  return wake ? wake->waker_utid : ThreadId();
}

/// Whether they are about as long, end in the same way, and lie in one slice and one turn.
bool are_twins(const Index& index, const ThreadState& one, const ThreadState& other) {
  const auto place_of = [&](const ThreadState& sleep) {
    const Timestamp middle = sleep.ts + sleep.dur / 2;
    return std::pair(index.place_at(sleep.utid, middle).id,
                     index.turns.at(sleep.utid.index(), middle).id);
  };
  return one.state == other.state && are_even(one.dur, other.dur) &&
         waker_of(index, one) == waker_of(index, other) && place_of(one) == place_of(other);
}

/// `others` lead away from the sleep. A twin that has no stack either is passed over.
CallsiteId find_twin(const Index& index, const ThreadState& sleep, auto others) {
  Duration between = 0;
  for (const Id<ThreadState> id : others | std::views::take(kMostUnevenStates)) {
    const ThreadState row = index.trace.thread_states[id];
    if (are_twins(index, sleep, row)) {
      if (const CallsiteId stack = index.stacks.blocked_in(row)) return stack;
    } else if (between += row.dur; between > sleep.dur / kWaitsForOneGap) {
      break;
    }
  }
  return {};
}

}  // namespace

CallsiteId stack_of_twin(const Index& index, ThreadId thread, Timestamp ts) {
  const Id<ThreadState> id = index.states.at(thread.index(), ts).id;
  if (!id) return {};
  const ThreadState sleep = index.trace.thread_states[id];
  const Stacks& stacks = index.stacks;
  if (sleep.dur < kShortestTwin || index.state_of(sleep) != RunState::kAsleep ||
      stacks.blocked_in(sleep))
    return {};
  const CallsiteId before =
      find_twin(index, sleep, std::views::reverse(index.states.before(thread.index(), sleep.ts)));
  const CallsiteId after =
      find_twin(index, sleep, index.states.since(thread.index(), sleep.ts + sleep.dur));
  if (!before || !after) return before ? before : after;
  return stacks.innermost_own(before) == stacks.innermost_own(after) ? before : CallsiteId();
}

}  // namespace weft::explain
