#include "trace/query/thread_states.h"

namespace weft {

StateReader::StateReader(const Trace& trace)
    : running_(trace.strings.find(kRunningState)),
      runnable_(trace.strings.find(kRunnableState)),
      preempted_(trace.strings.find(kPreemptedState)),
      in_io_(trace.strings.find("D")) {}

std::vector<StateTimes> time_in_states(const Trace& trace) {
  const StateReader state_of(trace);
  std::vector<StateTimes> threads(trace.threads.size());
  for (const ThreadState row : trace.thread_states.rows()) {
    const Duration inside = std::min(row.ts + row.dur, trace.end) - std::max(row.ts, trace.start);
    if (row.utid && inside > 0) threads[row.utid.index()][state_of(row)] += inside;
  }
  return threads;
}

StateTimeline::StateTimeline(const Trace& trace)
    : Timeline(timeline_by<&ThreadState::utid>(trace.thread_states, trace.threads.size())),
      table_(trace.thread_states),
      state_of_(trace) {}

std::optional<ThreadState> StateTimeline::after(const ThreadState& row) const {
  const auto later = since(row.utid.index(), row.ts + std::max<Duration>(row.dur, 1));
  if (later.empty() || table_[later.front()].ts > row.ts + row.dur) return std::nullopt;
  return table_[later.front()];
}

StateTimes StateTimeline::times_between(ThreadId thread, Timestamp from, Timestamp to) const {
  StateTimes times;
  while (to > from) {
    const Stretch state = at(thread.index(), to);
    const Timestamp since = std::max(from, state.from);
    if (state.id) times[state_of_(table_[state.id])] += to - since;
    to = since;
  }
  return times;
}

}  // namespace weft
