#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "adapters/opencl/driver.h"

namespace weft::opencl {

/// The device's clock showed `ticks` at some moment between two readings of the host's.
struct Bracket {
  uint64_t before_ns = 0;
  uint64_t ticks = 0;
  uint64_t after_ns = 0;

  uint64_t width_ns() const { return after_ns - before_ns; }
};

/// A command that has ended: what the host saw of it, and the stamps on its event.
struct TimedCommand {
  uint64_t call_began_ns;
  uint64_t call_returned_ns;
  uint64_t seen_ended_ns;
  cl_ulong queued;
  cl_ulong start;
  cl_ulong end;
};

/// The clock of a device's profiling times, and its ties to trace time. Thread-safe.
///
/// Runs are placed by the stamps on events, so only those stamps can tie the clock for certain:
/// - A command's queued time lies within the call that enqueued it. That is the usual tie.
/// - If the queued times prove impossible, its run still lies between that call and the moment at
///   which the host saw it ended. That is a loose tie, and clGetDeviceAndHostTimer tells where in
///   it the truth lies, unless it contradicts the tie.
/// The timer may be another clock than that of the stamps, so it never narrows the stated error
/// beyond what the commands confirm.
class DeviceClock {
 public:
  DeviceClock(cl_device_id device, const std::string& name);

  weft_clock handle() const { return handle_; }
  void sync(const TimedCommand& command);

 private:
  std::optional<Bracket> read_timer() const;
  /// A tie by the timer, as wide as `run` and those before it leave in doubt. None if they
  /// contradict the timer.
  std::optional<Bracket> check_timer_locked(const Bracket& run);
  void offer_locked(const Bracket& bracket);

  cl_device_id device_;
  weft_clock handle_;
  uint64_t resolution_ns_;

  std::mutex mutex_;
  bool trusts_queued_times_ = true;
  bool trusts_timer_;
  std::optional<Bracket> timer_reading_;
  /// A stamp's true time, less the one that the timer gives it, lies between these.
  int64_t least_timer_error_ns_ = INT64_MIN;
  int64_t most_timer_error_ns_ = INT64_MAX;

  std::optional<Bracket> narrowest_unsent_;
  uint64_t narrowest_sent_ns_ = UINT64_MAX;
  uint64_t send_due_ns_ = 0;
};

}  // namespace weft::opencl
