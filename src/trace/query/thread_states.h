// What the scheduler's states mean, and how long threads spent in each.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft {

enum class RunState : uint8_t {
  kRunning,
  kRunnable,  // it waits for a CPU, having been woken or preempted
  kAsleep,    // blocked in any way but the next
  kInIo       // blocked in state "D"
};

/// The `state` of a trace's rows as an enum: `const StateReader state_of(trace); state_of(row)`.
class StateReader {
 public:
  explicit StateReader(const Trace& trace);

  RunState operator()(const ThreadState& row) const {
    if (!row.state) return RunState::kAsleep;
    if (row.state == running_) return RunState::kRunning;
    if (row.state == runnable_ || row.state == preempted_) return RunState::kRunnable;
    return row.state == in_io_ ? RunState::kInIo : RunState::kAsleep;
  }

 private:
  StringId running_;
  StringId runnable_;
  StringId preempted_;
  StringId in_io_;
};

/// Time by state. Time of which the trace knows no state is in none.
struct StateTimes {
  std::array<Duration, 4> all{};

  Duration& operator[](RunState state) { return all[static_cast<size_t>(state)]; }
  Duration operator[](RunState state) const { return all[static_cast<size_t>(state)]; }
};

/// For each thread, within the trace's bounds.
std::vector<StateTimes> time_in_states(const Trace& trace);

/// The states by the index of their thread.
class StateTimeline : public Timeline<ThreadState> {
 public:
  explicit StateTimeline(const Trace& trace);

  /// The row that follows without a gap, which tells how a sleep ended.
  std::optional<ThreadState> after(const ThreadState& row) const;
  StateTimes times_between(ThreadId thread, Timestamp from, Timestamp to) const;

 private:
  const Table<ThreadState>& table_;
  StateReader state_of_;
};

}  // namespace weft
