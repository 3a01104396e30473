#include <algorithm>

#include "analysis/summary/summary.h"

namespace weft {

std::vector<ThreadSummary> summarise_threads(const Trace& trace) {
  std::vector<ThreadSummary> threads(trace.threads.size());
  const StringId running = trace.strings.find(kRunningState);
  const StringId runnable = trace.strings.find(kRunnableState);
  const StringId preempted = trace.strings.find(kPreemptedState);
  for (const ThreadState row : trace.thread_states.rows()) {
    if (!row.utid || !row.state) continue;
    ThreadSummary& thread = threads[row.utid.index()];
    const Duration dur = std::min(row.ts + row.dur, trace.end) - std::max(row.ts, trace.start);
    if (row.state == running) thread.running += dur;
    if (row.state == runnable || row.state == preempted) thread.runnable += dur;
  }
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    ThreadSummary& summary = threads[id.index()];
    summary.name = trace.strings[thread.name];
    summary.tid = thread.tid;
    if (thread.upid) summary.process = trace.strings[trace.processes[thread.upid].name];
  }
  std::erase_if(threads, [](const ThreadSummary& one) { return one.running + one.runnable == 0; });
  std::ranges::stable_sort(threads, std::greater(), &ThreadSummary::running);
  return threads;
}

}  // namespace weft
