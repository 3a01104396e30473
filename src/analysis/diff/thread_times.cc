#include "analysis/diff/thread_times.h"

#include <utility>

#include "trace/query/thread_states.h"

namespace weft::diff {
namespace {

struct WaitSpans {
  std::vector<Interval> not_own;
  std::vector<Interval> runnable;
  std::vector<Interval> blocked;
  std::vector<Interval> asleep;
  std::vector<Interval> submits;
};

/// With those that record nothing themselves, such as a driver's workers.
std::vector<bool> threads_of_traced_programs(const Trace& trace) {
  std::vector<bool> processes(trace.processes.size());
  for (const Thread thread : trace.threads.rows()) {
    if (thread.upid && !thread.kernel_only) processes[thread.upid.index()] = true;
  }
  std::vector<bool> threads;
  for (const Thread thread : trace.threads.rows()) {
    threads.push_back(!thread.kernel_only || (thread.upid && processes[thread.upid.index()]));
  }
  return threads;
}

void add_states(const Trace& trace, std::vector<WaitSpans>& threads) {
  const std::vector<bool> traced = threads_of_traced_programs(trace);
  const StateReader state_of(trace);
  for (const ThreadState row : trace.thread_states.rows()) {
    if (!row.utid || !traced[row.utid.index()]) continue;
    WaitSpans& waits = threads[row.utid.index()];
    const RunState state = state_of(row);
    const Interval span{row.ts, row.ts + row.dur};
    if (state == RunState::kRunnable) {
      waits.runnable.push_back(span);
      const bool by_interrupt =
          row.woken_by == WakeSource::kInterrupt || row.woken_by == WakeSource::kIdle;
      if (by_interrupt && !waits.blocked.empty() && waits.blocked.back().to == row.ts) {
        waits.asleep.push_back(waits.blocked.back());
      }
    } else if (state != RunState::kRunning) {
      waits.blocked.push_back(span);
    }
  }
}

}  // namespace

Times& Times::operator-=(const Times& other) {
  own -= other.own;
  runnable -= other.runnable;
  blocked -= other.blocked;
  asleep -= other.asleep;
  submits -= other.submits;
  return *this;
}

ThreadTimes::ThreadTimes(const Trace& trace, bool use_scheduler) {
  std::vector<WaitSpans> threads(trace.threads.size());
  if (use_scheduler) add_states(trace, threads);
  for (const Task task : trace.tasks.rows()) {
    if (task.submit_utid && task.submit_ts) {
      threads[task.submit_utid.index()].submits.push_back({*task.submit_ts, *task.submit_ts + 1});
    }
    if (!task.wait_utid || !task.wait_ts || !task.done_ts) continue;
    threads[task.wait_utid.index()].not_own.push_back({*task.wait_ts, *task.done_ts});
  }

  std::vector<Interval> any_runnable;
  for (WaitSpans& waits : threads) {
    any_runnable.insert(any_runnable.end(), waits.runnable.begin(), waits.runnable.end());
    waits.not_own.insert(waits.not_own.end(), waits.runnable.begin(), waits.runnable.end());
    threads_.push_back({Coverage(std::move(waits.not_own)), Coverage(std::move(waits.runnable)),
                        Coverage(std::move(waits.blocked)), Coverage(std::move(waits.asleep)),
                        Coverage(std::move(waits.submits))});
  }
  any_runnable_ = Coverage(std::move(any_runnable));
}

}  // namespace weft::diff
