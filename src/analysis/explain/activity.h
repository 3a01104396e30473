#pragma once

#include <string>
#include <string_view>

#include "analysis/explain/evidence.h"
#include "analysis/explain/units.h"

namespace weft::explain {

/// docs/explain.md defines each.
enum class Kind : uint8_t {
  kUnknown,
  kCompute,
  kSlice,
  kPreempted,
  kInterrupt,
  kSleep,
  kIo,
  kWakeup,
  kSteal,
  kThrottled,
  kQueue,
  kDevice,
  kTransfer,
  kStall,
  kDispatch,
  kCompletion,
  kQuota,
  kSlowCore,
  kTracer,
  kPageFault,
  kReclaim
};

/// Why the kind is unknown.
enum class Doubt : uint8_t { kMissingData, kLostEvents, kClockError, kOtherRank };

std::string_view name_of(Kind kind);

/// A link in a chain of waits: this thread was blocked in this slice.
struct Waiter {
  ThreadId thread;
  SliceId slice;
  const Waiter* next = nullptr;  // who waited for it in turn
  CallsiteId stack;
  /// The name of the lock that it waited for, if that is known.
  std::string_view lock;
  /// It is a suspended coroutine, whose thread is free to do other work.
  bool is_awaiting = false;
};

/// What a step is to a frame that is a coroutine, between two of its stretches.
enum class Suspension : uint8_t {
  kNone,
  kAwaiting,  // it waited for something that the trace does not show
  kReady      // its thread had other work
};

/// What the end of a frame's chain of waits was doing.
struct Activity {
  Kind kind{};
  Doubt doubt{};
  StallKind stall{};
  /// For what it was, and for each link between it and the frame.
  Evidence evidence{};
  Suspension suspension{};
  /// The frame's own work, which it has to do whether or not that is on the critical path.
  bool is_own = false;
  /// Of a quota: it is the kernel's limit on real-time threads, and no cgroup's.
  bool is_real_time = false;
  /// Of a queue: the task ahead had a buffer that the frame needed.
  bool is_for_buffer = false;
  ThreadId thread;  // whose time it was
  SliceId slice;    // the innermost there
  TaskId task;      // in a queue, the one ahead
  CpuId cpu;
  // The culprit is one of these, or else follows from the above.
  StringId culprit_name;  // of a quota, the name of one of its cgroup's counters
  ThreadId culprit_thread;
  /// Another frame of the stream, for which the work was done.
  UnitId for_unit;
  const Waiter* waiter = nullptr;

  bool holds_lock() const { return waiter != nullptr && !waiter->lock.empty(); }
  bool is_behind_own_stream() const { return kind == Kind::kQueue && for_unit; }
  /// The element of `slice` kept the frame until later ones had come.
  bool is_kept() const { return kind == Kind::kQueue && slice && !task; }
};

struct Step {
  Timestamp ts;
  Duration dur = 0;
  Activity activity;
};

/// "logrotate", "conv3", "cpu 1", "bulk_copy (backup)"
std::string culprit_of(const Trace& trace, const Activity& activity);

/// The threads that waited for the activity, from the frame's own on.
std::vector<Waiter> chain_of(const Activity& activity);

/// The link of `chain` in which `thread` waits; or null.
const Waiter* find_waiter(const Waiter* chain, ThreadId thread);

/// The last in the chain that waited for a known lock; or null.
const Waiter* lock_waiter_of(const Activity& activity);

/// The process of the thread that held the CPU, or of the task ahead.
ProcessId culprit_process(const Trace& trace, const Activity& activity);

// Empty for none.
std::string_view name_of(const Trace& trace, ThreadId thread);
std::string_view name_of(const Trace& trace, SliceId slice);
std::string_view name_of(const Trace& trace, ProcessId process);

}  // namespace weft::explain
