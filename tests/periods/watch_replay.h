#pragma once

#include <vector>

#include "capture/deadlines/deadline_trigger.h"
#include "capture/deadlines/wake_up_watch.h"
#include "capture/flight_recorder.h"
#include "trace/query/subjects.h"
#include "trace/query/thread_states.h"

namespace weft::test {

/// Gives the trace's states to the recorder's watch, as the kernel would, and returns its misses.
inline std::vector<Trigger> watch(const Trace& trace, const CaptureConfig& config) {
  // Beyond any real thread's.
  const auto tid_of = [](ThreadId id) { return id ? 10'000'000 + id.index() : 0; };
  ThreadTable table;
  const std::vector<bool> subjects = find_subjects(trace);
  for (const ThreadId id : trace.threads.ids()) {
    table[tid_of(id)].name = to_thread_name(trace.strings[trace.threads[id].name]);
    if (subjects[trace.threads[id].upid.index()])
      table[tid_of(id)].origin.flags = format::Origin::kSubject;
  }
  std::vector<Trigger> misses;
  DeadlineTrigger trigger(config, [](const std::string&) {});
  WakeUpWatch watch({.wanted = config.system,
                     .deadline = config.deadline,
                     .report_miss = [&](const Trigger& miss) { misses.push_back(miss); },
                     .deadline_trigger = &trigger},
                    table);

  const StateReader state_of(trace);
  Timestamp next_check;
  for (const ThreadState row : trace.thread_states.rows()) {
    if (row.ts >= next_check) {
      watch.check(row.ts);
      next_check = row.ts + 100 * kMillisecond;
    }
    const uint32_t tid = tid_of(row.utid);
    if (row.woken_by != WakeSource::kUnknown) {
      watch.wake(row.ts, tid, tid_of(row.waker_utid));
    } else if (state_of(row) == RunState::kRunning) {
      watch.take_cpu(row.ts, tid, 120);
    } else {
      watch.leave_cpu(row.ts, tid, trace.strings[row.state].front());
    }
  }
  watch.check(trace.end + 2 * kSecond);
  return misses;
}

}  // namespace weft::test
