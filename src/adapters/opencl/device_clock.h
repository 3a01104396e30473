#pragma once

#include <weft/weft.h>

#include <atomic>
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

/// The clock of a device's profiling times, and its ties to trace time. Thread-safe.
class DeviceClock {
 public:
  DeviceClock(cl_device_id device, const std::string& name);

  weft_clock handle() const { return handle_; }

  /// Reads the device's timer, if it has one and the last reading is old.
  void sync_with_timer();
  /// Does without a timer: a command's queued time lies within the call that enqueued it.
  void sync_with_enqueue(const Bracket& bracket);

 private:
  void offer(const Bracket& bracket);

  cl_device_id device_;
  weft_clock handle_;
  std::atomic<bool> has_timer_;
  std::atomic<uint64_t> timer_due_ns_ = 0;

  std::mutex mutex_;
  std::optional<Bracket> narrowest_unsent_;
  uint64_t narrowest_sent_ns_ = UINT64_MAX;
  uint64_t send_due_ns_ = 0;
};

}  // namespace weft::opencl
