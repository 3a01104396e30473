#include "analysis/explain/graph/passes.h"

namespace weft::explain {
namespace {

/// An end of an arrow: the start of its slice or instant, and the end.
struct Anchor {
  ThreadId thread;
  Timestamp ts;
  Timestamp end;
};

Anchor anchor_of(const Trace& trace, SliceId slice_id, InstantId instant_id) {
  if (slice_id) {
    const Slice slice = trace.slices[slice_id];
    return {trace.tracks[slice.track_id].utid, slice.ts, slice.ts + slice.dur};
  }
  const Instant instant = trace.instants[instant_id];
  return {trace.tracks[instant.track_id].utid, instant.ts, instant.ts};
}

/// A flow is bound to a whole slice, so a wake-up tells its moment better.
bool was_woken_by(const Index& index, const Edge& edge) {
  const auto states = index.states.before(edge.to.lane.thread.index(), edge.to.ts);
  return std::ranges::any_of(
      std::views::reverse(states) | std::views::take(4), [&](Id<ThreadState> id) {
        const ThreadState row = index.trace.thread_states[id];
        return row.ts >= edge.since && row.waker_utid == edge.from.lane.thread;
      });
}

/// A slice that waits for a flow may go on to other work and other waits, as when it unpacks what
/// came. The edge then covers only the wait during which the flow was sent.
void narrow_to_wait(const Index& index, SliceId waiting, Edge& edge) {
  const ThreadId thread = edge.to.lane.thread;
  const auto at_sending = index.slice_at(thread, edge.from.ts);
  if (at_sending.id != waiting) return;
  edge.since = at_sending.from;
  // The thread may still have to leave its CPU and block, before it is woken.
  constexpr size_t kStatesToWakeUp = 4;
  for (const Id<ThreadState> id :
       index.states.since(thread.index(), edge.from.ts) | std::views::take(kStatesToWakeUp)) {
    const ThreadState row = index.trace.thread_states[id];
    if (row.waker_utid) edge.to.ts = std::min(edge.to.ts, row.ts + 1);
  }
}

}  // namespace

void link_flows(const Index& index, Edges& edges) {
  for (const Flow flow : index.trace.flows.rows()) {
    if (!flow.has_both_ends()) continue;
    const Anchor out = anchor_of(index.trace, flow.slice_out, flow.instant_out);
    const Anchor in = anchor_of(index.trace, flow.slice_in, flow.instant_in);
    if (!out.thread || !in.thread || out.thread == in.thread || out.ts > in.end) continue;

    // A slice that was open before the flow set out is itself the wait, and ends with its arrival.
    const Timestamp taken = in.ts < out.ts ? in.end : in.ts;
    const Timestamp sent = std::min(out.end, taken);
    // Any other slice that ends just then was work, unless the flow had only just set out.
    const auto before = index.slice_at(in.thread, taken);
    const bool was_busy = in.ts >= out.ts && before.id && index.slices.end_of(before.id) == taken &&
                          taken - sent > kWakeReaction;
    Edge edge{.from = {{out.thread}, sent},
              .to = {{in.thread}, taken},
              .since = was_busy ? taken : before.from,
              .rule = Rule::kFlow};
    if (in.ts < out.ts) narrow_to_wait(index, flow.slice_in, edge);
    if (!was_woken_by(index, edge)) edges.push_back(edge);
  }
}

}  // namespace weft::explain
