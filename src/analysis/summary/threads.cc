#include <algorithm>

#include "analysis/summary/summary.h"
#include "trace/query/subjects.h"
#include "trace/query/thread_states.h"

namespace weft {

std::vector<ThreadSummary> summarise_threads(const Trace& trace) {
  const std::vector<StateTimes> times = time_in_states(trace);
  const std::vector<bool> subjects = find_subjects(trace);
  std::vector<ThreadSummary> threads;
  for (const ThreadId id : trace.threads.ids()) {
    const Thread thread = trace.threads[id];
    threads.push_back({trace.strings[thread.name],
                       thread.upid ? trace.strings[trace.processes[thread.upid].name] : "",
                       thread.tid, times[id.index()][RunState::kRunning],
                       times[id.index()][RunState::kRunnable],
                       thread.upid && subjects[thread.upid.index()]});
  }
  std::erase_if(threads, [](const ThreadSummary& one) { return one.running + one.runnable == 0; });
  std::ranges::stable_sort(threads, std::greater(), [](const ThreadSummary& one) {
    return std::pair(one.is_subject, one.running);
  });
  return threads;
}

}  // namespace weft
