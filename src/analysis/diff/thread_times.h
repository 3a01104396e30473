#pragma once

#include <vector>

#include "trace/query/coverage.h"
#include "trace/trace.h"

namespace weft::diff {

/// How a thread spent a span of time. The parts overlap.
struct Times {
  Duration own = 0;  // all but waiting for a CPU or for a task
  Duration runnable = 0;
  Duration blocked = 0;
  Duration asleep = 0;  // blocked until an interrupt, so not for another thread's work
  int64_t submits = 0;  // how many tasks it handed over

  Times& operator-=(const Times& other);
};

/// Joins the scheduler's states and the waits for tasks.
class ThreadTimes {
 public:
  /// Without `use_scheduler`, no thread is ever runnable or blocked.
  ThreadTimes(const Trace& trace, bool use_scheduler);

  /// With no thread, as on an engine, all of the time is `own`.
  Times within(ThreadId thread, Interval span) const {
    if (!thread) return {.own = span.length()};
    const Waits& waits = threads_[thread.index()];
    return {span.length() - waits.not_own.within(span), waits.runnable.within(span),
            waits.blocked.within(span), waits.asleep.within(span), waits.submits.within(span)};
  }
  /// The time in which any thread of a traced program waited for a CPU.
  Duration any_runnable_within(Interval span) const { return any_runnable_.within(span); }

 private:
  struct Waits {
    Coverage not_own;
    Coverage runnable;
    Coverage blocked;
    Coverage asleep;
    Coverage submits;  // a nanosecond for each
  };

  std::vector<Waits> threads_;
  Coverage any_runnable_;
};

}  // namespace weft::diff
